"""Stated in docs/formats.md. Each is checked before the work that it guards."""

MAX_PHOTO_BYTES = 500 * 2**20
MAX_PHOTO_PIXELS = 250_000_000
MAX_LABEL_BYTES = 2**30
MAX_YAML_BYTES = 2**20
MAX_ENTRIES = 1_000_000
MAX_UPLOAD_BYTES = 200 * 2**30
MAX_COMPRESSION = 200  # Unpacked bytes for each packed byte, in zip entries above BOMB_BYTES.
BOMB_BYTES = 100 * 2**20
MAX_REGIONS = 20_000  # On one photo.
