"""What stands between streams and a graph with parameters, packets, sizes or video framing."""
