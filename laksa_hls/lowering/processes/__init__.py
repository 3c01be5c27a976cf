"""Turns the loops and branches that a user wrote in a process into one flat loop."""
