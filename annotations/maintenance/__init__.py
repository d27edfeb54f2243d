"""Backups, migrations and data retention."""
