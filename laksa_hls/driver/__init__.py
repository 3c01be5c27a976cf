"""Runs the stages in order, from a file to a build folder."""
