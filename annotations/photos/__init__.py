"""Stored photos, their splits, and the renditions that browsers get."""
