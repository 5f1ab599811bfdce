"""The commands, their schemas, and all use of Hydra."""
