"""Evaluates imported programs directly. Shares no arithmetic with the lowerings."""
