"""The searched folders go in, and their files come out: named, screened by the gate, and opened."""
