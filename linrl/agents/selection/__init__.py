"""Selection among candidates that may be wrong."""
