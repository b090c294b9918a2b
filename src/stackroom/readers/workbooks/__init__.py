"""Excel's formats: their bytes go in, and a `Document` with a page for each sheet comes out."""
