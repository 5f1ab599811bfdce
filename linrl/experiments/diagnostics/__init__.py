"""What an optimistic learner believed as it ran, read from a replay of its seeds."""
