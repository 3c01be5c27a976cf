"""Brings loops on tensors, slices of varying size and vectors to scalar code on static memrefs."""
