"""Imports TFLite models, with the arithmetic of LiteRT's reference kernels."""
