"""Runs learners that users write in NumPy."""
