"""What compiled algorithms are built from."""
