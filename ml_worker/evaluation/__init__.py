"""Scores any family's predictions, and decides whether a version is promoted."""
