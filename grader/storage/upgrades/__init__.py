"""Carries gradebooks in earlier formats over to the present one. Nothing else knows those formats."""
