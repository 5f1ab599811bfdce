"""Environments: an MDP with the representations that it offers."""
