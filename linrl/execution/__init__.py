"""Spreads jobs and seeds over cores and clusters, and stores their results."""
