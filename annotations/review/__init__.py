"""Approving and returning annotations."""
