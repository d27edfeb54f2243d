"""Damaged files never crash or hang a reader. GUSSET_FUZZ_SECONDS extends each test beyond MIN_RUNS."""

import itertools
import os
import random
import re
import tempfile
import time
from contextlib import suppress

import pytest

from annotations.exceptions import GussetError
from annotations.formats.spreadsheets import parse_date_column, read_table
from annotations.photos.metadata_csv import COLUMNS
from tests.support.image_files import build_zip
from tests.support.label_files import (
    THIRD_PARTY_FIXTURES,
    YOLO_SQUARE,
    build_via_document,
    build_voc_document,
    read_dataset,
)

BOUNDARY_VALUES = [
    b"",
    b"-1",
    b"0",
    b"1e999",
    b"NaN",
    b"null",
    b"[]",
    b"{}",
    b'""',
    b"true",
    b"99999999999999999999",
    b"0.5",
    b"../",
    b"\xff",
    b"[[]]",
]
PHOTO = (THIRD_PARTY_FIXTURES / "pier.jpg").read_bytes()
MIN_RUNS = 100
FUZZ_SECONDS = float(os.environ.get("GUSSET_FUZZ_SECONDS", 0))
HANG_TIMEOUT_SECONDS = 120


def read_fixture_files(tool):
    directory = THIRD_PARTY_FIXTURES / tool
    return {
        str(file.relative_to(directory)): file.read_bytes() for file in sorted(directory.rglob("*")) if file.is_file()
    }


SAMPLES = {
    **{
        tool: read_fixture_files(tool)
        for tool in ("datumaro-coco", "datumaro-cvat", "datumaro-voc", "label-studio", "labelme")
    },
    "yolo": {
        "data.yaml": b"names: {0: Fair, 1: Poor}\n",
        "labels/pier.txt": f"0 {YOLO_SQUARE}\n1 .5 .5 .2 .2\n".encode(),
    },
    "label-studio-min": read_fixture_files("label-studio-min"),
    "via": {"via.json": build_via_document("pier.jpg", {"grade": "Fair"}).encode()},
    "voc": {"Annotations/pier.xml": build_voc_document("pier.jpg").encode()},
    "zip": {"in.zip": build_zip({"a/b.jpg": PHOTO[:2000], "a/b.txt": ""})},
    "sheet": {"tags.csv": b'Title\nphoto;structure;date\na.jpg;"B 1";13.05.2024\nb.jpg;;May 2, 2024\n'},
}


def mutate_bytes(data, rng):
    for _ in range(rng.randint(1, 3)):
        words = [word.span() for word in re.finditer(rb'"[^"]{0,40}"|[-\d.]+|\[[^\[\]]*\]|\w+', data)] or [(0, 0)]
        start, end = rng.choice(words)
        other = slice(*rng.choice(words))
        data = (
            data[:start]
            + rng.choice([rng.choice(BOUNDARY_VALUES), data[other], rng.randbytes(1), b"%d" % rng.randint(0, 300)])
            + data[end:]
        )
    return data


def read_sample(files):
    if "tags.csv" in files:
        parse_date_column(
            {
                line: row["inspection"]
                for line, row in read_table(files["tags.csv"], COLUMNS).items()
                if "inspection" in row
            }
        )
        return
    with tempfile.TemporaryDirectory() as directory:
        for photo in read_dataset(directory, {"images/pier.jpg": PHOTO, **files}).photos.values():
            assert all(region.shape.is_valid for region in photo.regions or ())


@pytest.mark.timeout(HANG_TIMEOUT_SECONDS + FUZZ_SECONDS)
@pytest.mark.parametrize("reader", SAMPLES)
def test_mutated_file_is_read_or_rejected(reader):
    deadline = time.monotonic() + FUZZ_SECONDS
    for seed in itertools.takewhile(lambda seed: seed < MIN_RUNS or time.monotonic() < deadline, itertools.count()):
        rng = random.Random(seed)
        name = rng.choice(list(SAMPLES[reader]))
        with suppress(GussetError):
            read_sample(SAMPLES[reader] | {name: mutate_bytes(SAMPLES[reader][name], rng)})
