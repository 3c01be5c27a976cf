"""Turns tensor graphs and hand-written processes into flat loops joined by channels."""
