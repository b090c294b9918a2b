"""Work on all the stores of a machine: cleaning, forgetting a file, and upgrading."""
