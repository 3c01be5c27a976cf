"""The tensor graph as the lowerings see it: loop nests over streams, folded and fused."""
