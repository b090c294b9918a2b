"""The stores, and the work that keeps them current. The catalog is the record; the rest is derived from it."""
