"""The keyword indexes: the catalog's passages go in, and those that fit some terms come out."""
