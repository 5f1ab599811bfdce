"""Tuning algorithms on some seeds or instances, and comparing them on others."""
