"""Snapshots, model versions and when to train."""
