"""Search by meaning: embedded passages go in, and those nearest to a query's vector come out."""
