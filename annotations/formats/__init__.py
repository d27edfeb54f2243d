"""File formats. `dataset.py` describes the import pipeline, and `registry.py` lists the readers and writers."""
