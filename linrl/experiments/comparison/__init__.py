"""Tuning c_beta on some seeds, and comparing algorithms on others."""
