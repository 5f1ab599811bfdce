"""A job, and the episode loop that plays it and owns its regret."""
