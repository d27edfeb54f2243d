"""One package per model family.

Its `__init__` declares `SPEC` without importing torch. Its `model` module implements `registry.ModelModule`.
"""
