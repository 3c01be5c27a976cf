"""Software pipelining: overlaps the iterations of a loop, as a schedule says."""
