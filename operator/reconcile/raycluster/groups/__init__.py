"""The shapes that a worker group can have."""
