"""The misses that the user has put right go in, and rules that follow their files come out."""
