"""Passes on imported programs."""
