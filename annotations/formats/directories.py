"""What directory names mean in the layouts that annotation tools export."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

SPLIT_NAME = re.compile(r"(?:instances[_-])?(train|val|test)(?:ing|id|idation)?(?:[_ -]?(?:\d+|set))?")

IMAGE_WORDS = frozenset(
    {"image", "images", "img", "imgs", "photo", "photos", "picture", "pictures", "jpeg", "jpg", "jpegimages", "dcim"}
)
MASK_WORDS = frozenset({"mask", "masks", "segmentationclass", "segmentation", "segmentations"})
LABEL_WORDS = frozenset(
    {"label", "labels", "annotation", "annotations", "ann", "anns", "gt", "ground", "truth", "groundtruth"}
)
# Renderings of labels, and masks of instances, which add no class to the class masks beside them.
VISUALIZATION_WORDS = frozenset(
    {"visualization", "visualizations", "visualisation", "viz", "vis", "overlay", "overlays", "object", "instance"}
) | {"segmentationobject"}
QUALIFIER_WORDS = frozenset(
    {"json", "xml", "txt", "png", "npy", "data", "dataset", "obj", "default", "class", "sets", "imagesets"}
) | {"binary", "color", "colour", "seg", "semantic", "raw", "original"}
LAYOUT_WORDS = IMAGE_WORDS | MASK_WORDS | LABEL_WORDS | VISUALIZATION_WORDS | QUALIFIER_WORDS


class DirectorySignature(NamedTuple):
    """A directory path without its layout words: "Bridge 1/images/val" and "Bridge 1/val_masks" have the same one."""

    names: tuple[str, ...]
    split: str | None


def normalize_path(path: str) -> str:
    """Return `path` in the form in which Windows and macOS compare it."""
    return unicodedata.normalize("NFC", path).casefold()


@lru_cache(maxsize=4096)
def split_words(name: str) -> tuple[str, ...]:
    """Return the lowercase words and numbers of a name in snake case, camel case or plain text."""
    spaced_name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return tuple(re.findall(r"\d+|[^\W\d_]+", normalize_path(spaced_name).removesuffix(".zip")))


def parse_split_name(*names: str) -> str | None:
    """Return the split that the last such directory or file name stands for."""
    matches = (SPLIT_NAME.fullmatch(name.lower().removesuffix(".zip")) for name in reversed(names))
    return next((match[1] for match in matches if match), None)


def compute_signature(directory_names: Iterable[str]) -> DirectorySignature:
    names = []
    split = None
    for directory_name in directory_names:
        name = " ".join(word for word in split_words(directory_name) if word not in LAYOUT_WORDS)
        if named_split := parse_split_name(name):
            split = named_split
        elif name:
            names.append(name)
    return DirectorySignature(tuple(names), split)


def get_role_words(directory_name: str) -> set[str]:
    """Return the layout words of a name such as "mask_512" or "train_images". "mask_rcnn" has none."""
    words = {word for word in split_words(directory_name) if not word.isdigit() and not parse_split_name(word)}
    return words if words <= LAYOUT_WORDS else set()
