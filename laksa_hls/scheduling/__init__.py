"""Modulo scheduling: the problem, a solver, and a verifier that knows no solver."""
