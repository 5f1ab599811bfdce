"""Loads users' Python files, and fingerprints code and the data that it reads."""
