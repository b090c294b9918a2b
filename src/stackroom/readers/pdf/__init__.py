"""The bytes of a PDF go in, and a `Document` with its pages comes out. `pdf` calls the rest."""
