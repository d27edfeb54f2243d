"""Inspection reports: as a page, a PDF and a CSV."""
