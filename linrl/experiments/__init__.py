"""What is built on runs: comparisons, diagnostics, checks and the shipped studies."""
