"""Brings hand-written loops to the plain form that `lowering.processes` flattens."""
