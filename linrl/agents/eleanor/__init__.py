"""ELEANOR, and the solvers of its program."""
