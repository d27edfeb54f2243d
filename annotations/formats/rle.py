"""Run-length encoded masks, as COCO, CVAT and Label Studio write them."""

from collections.abc import Iterator, Sequence

import numpy as np

from annotations.exceptions import InvalidFileError
from annotations.formats.limits import MAX_PHOTO_PIXELS

# COCO's compressed counts: each character holds five bits of a signed integer and a continuation bit.
COCO_CHARACTER_OFFSET = ord("0")
COCO_VALUE_BITS = 5
COCO_CONTINUATION_FLAG = 0x20
COCO_SIGN_FLAG = 0x10
COCO_MAX_BITS = 60
RGBA_CHANNEL_COUNT = 4
MIN_OPAQUE_ALPHA = 128


def _validate_mask_size(width: int, height: int) -> None:
    if min(width, height) < 1 or width * height > MAX_PHOTO_PIXELS:
        raise InvalidFileError(f"a run-length mask has the impossible size {width} × {height}")


def decode_rle(run_lengths: Sequence[int], row_count: int, column_count: int) -> np.ndarray:
    """Return a (row_count, column_count) boolean mask from row-major runs that begin with background."""
    _validate_mask_size(column_count, row_count)
    runs = np.array(run_lengths, dtype=np.int64)
    pixel_count = row_count * column_count
    # pycocotools leaves the end of a short mask uninitialized, so the runs are checked and expanded here.
    if runs.ndim != 1 or (runs < 0).any() or (runs > pixel_count).any() or runs.sum() != pixel_count:
        raise InvalidFileError("a run-length mask doesn't add up to its declared size")
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(row_count, column_count)


def decompress_coco_counts(text: str) -> list[int]:
    """Return the run lengths in a COCO string. From the fourth on, each is relative to the one before last."""
    counts: list[int] = []
    value = shift = 0
    for character in text:
        bits = ord(character) - COCO_CHARACTER_OFFSET
        value |= (bits & (COCO_CONTINUATION_FLAG - 1)) << shift
        shift += COCO_VALUE_BITS
        if shift > COCO_MAX_BITS:
            raise InvalidFileError("a run-length mask is damaged")
        if not bits & COCO_CONTINUATION_FLAG:
            value -= (1 << shift) if bits & COCO_SIGN_FLAG else 0
            counts.append(value + (counts[-2] if len(counts) > 2 else 0))
            value = shift = 0
    return counts


def decode_brush_mask(packed_bytes: list[int], width: int, height: int) -> np.ndarray:
    """Return the (height, width) boolean alpha channel of the RGBA image that Label Studio packs as a bit stream."""
    _validate_mask_size(width, height)
    mask = np.zeros(width * height, bool)
    bits = "".join(f"{byte:08b}" for byte in bytes(list(packed_bytes)))
    offset = 0
    for length, value in _iterate_brush_runs(bits, RGBA_CHANNEL_COUNT * width * height):
        mask[offset // RGBA_CHANNEL_COUNT : (offset + length) // RGBA_CHANNEL_COUNT] = value >= MIN_OPAQUE_ALPHA
        offset += length
    return mask.reshape(height, width)


def _iterate_brush_runs(bits: str, expected_length: int) -> Iterator[tuple[int, int]]:
    position = 0

    def read_integer(bit_count: int) -> int:
        nonlocal position
        position += bit_count
        if position > len(bits):
            raise InvalidFileError("a brush mask is truncated")
        return int(bits[position - bit_count : position], 2)

    remaining_length = read_integer(32)
    value_bit_count = read_integer(5) + 1
    length_bit_counts = [read_integer(4) + 1 for _ in range(4)]
    if remaining_length != expected_length:
        raise InvalidFileError("a brush mask doesn't fit its declared size")
    while remaining_length > 0:
        is_repeated = read_integer(1)
        length = read_integer(length_bit_counts[read_integer(2)]) + 1
        if is_repeated:
            yield length, read_integer(value_bit_count)
        else:
            yield from ((1, read_integer(value_bit_count)) for _ in range(length))
        remaining_length -= length
