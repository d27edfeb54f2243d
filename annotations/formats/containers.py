"""The byte-level structure of JPEG and PNG files."""

import re
from collections.abc import Iterator

START_OF_IMAGE = b"\xff\xd8"
END_OF_IMAGE = b"\xff\xd9"
START_OF_SCAN = 0xDA
BASELINE_FRAME_MARKERS = {0xC0, 0xC1}
MARKER = re.compile(rb"\xff+([^\x00\xff])")
END_OF_SCAN_DATA = re.compile(rb"\xff[^\x00\xd0-\xd7]|\Z")  # Stuffed bytes and restart markers are scan data.
# Frame headers, Huffman and quantization tables, the restart interval and scans.
JPEG_PIXEL_MARKERS = {*range(0xC0, 0xD0), START_OF_SCAN, 0xDB, 0xDD}
# JFIF without a thumbnail, and Adobe. Both define the color space, and their fixed length leaves room for nothing else.
JPEG_COLOR_SEGMENT_PREFIXES = (b"\xff\xe0\x00\x10JFIF\x00", b"\xff\xee\x00\x0eAdobe")

PNG_SIGNATURE_BYTES = 8
PNG_CHUNK_OVERHEAD_BYTES = 12
PNG_PIXEL_CHUNKS = {b"IHDR", b"PLTE", b"IDAT", b"IEND", b"tRNS", b"gAMA", b"cHRM", b"sRGB"}


def iterate_jpeg_segments(data: bytes) -> Iterator[tuple[int, int, int]]:
    """Yield the marker, start and end of each segment, through END_OF_IMAGE or up to the first malformed one."""
    offset = len(START_OF_IMAGE)
    while match := MARKER.match(data, offset):
        marker = match[1][0]
        start = match.end() - 2
        if marker == END_OF_IMAGE[1]:
            yield marker, start, match.end()
            return
        offset = match.end() + int.from_bytes(data[match.end() : match.end() + 2])
        if marker == START_OF_SCAN and (scan_end := END_OF_SCAN_DATA.search(data, offset)):
            offset = scan_end.start()
        yield marker, start, offset


def strip_jpeg_metadata(data: bytes) -> bytes | None:
    """Return the first image with only the segments that define its pixels, or None if the file is malformed."""
    segments = [START_OF_IMAGE]
    for marker, start, end in iterate_jpeg_segments(data):
        if marker == END_OF_IMAGE[1]:
            return b"".join([*segments, END_OF_IMAGE])
        if marker in JPEG_PIXEL_MARKERS or data.startswith(JPEG_COLOR_SEGMENT_PREFIXES, start):
            segments.append(data[start:end])
    return None


def find_baseline_scan_end(data: bytes) -> int | None:
    """Return the offset after a baseline JPEG's scan data, or None for any other file."""
    is_baseline = False
    for marker, _, end in iterate_jpeg_segments(data) if data.startswith(START_OF_IMAGE) else ():
        is_baseline |= marker in BASELINE_FRAME_MARKERS
        if marker == START_OF_SCAN:
            return end if is_baseline else None
    return None


def strip_png_metadata(data: bytes) -> bytes | None:
    """Return the image with only the chunks that define its pixels, or None if the file is malformed."""
    chunks = [data[:PNG_SIGNATURE_BYTES]]
    offset = PNG_SIGNATURE_BYTES
    while offset < len(data):
        chunk_type = data[offset + 4 : offset + 8]
        end = offset + PNG_CHUNK_OVERHEAD_BYTES + int.from_bytes(data[offset : offset + 4])
        if chunk_type in PNG_PIXEL_CHUNKS:
            chunks.append(data[offset:end])
        if chunk_type == b"IEND":
            return b"".join(chunks)
        offset = end
    return None
