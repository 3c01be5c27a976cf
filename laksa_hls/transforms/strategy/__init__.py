"""The codegen strategy: tiling, padding, promotion and vectorization of linalg operations."""
