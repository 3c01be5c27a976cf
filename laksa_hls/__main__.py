"""Lets `python -m laksa_hls` stand for `laksa-hls`."""

from laksa_hls.cli.main import main

main()
