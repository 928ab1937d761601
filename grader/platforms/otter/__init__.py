"""Imports an assignment that was written for otter-grader."""
