"""For `stackroom ask`: a question goes in, and a chat model's answer comes out, with sources."""
