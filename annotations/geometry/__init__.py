"""Regions, masks and polygon repair. Pixel (i, j) covers the square from (i, j) to (i + 1, j + 1)."""
