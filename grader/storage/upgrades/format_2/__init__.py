"""Reads a gradebook in format 2, which held one class as compressed records, into the present tables.

Start at `carry_over`.
"""
