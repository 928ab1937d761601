"""Carries gradebooks in earlier formats over to the present one. Nothing else knows those formats.

Start at `databases`. Format 1 is first rewritten as format 2, which is then read into the present tables.
"""
