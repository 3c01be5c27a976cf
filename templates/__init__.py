"""Jinja templates and fixed sources, installed as `laksa_hls.templates`."""
