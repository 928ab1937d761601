"""Puts results and hints into words, for a terminal, a notebook or a page."""
