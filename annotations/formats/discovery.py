"""Import stage 1: tells photos from the masks and visualizations that data sets keep beside them."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import PurePosixPath
from typing import Literal

from annotations.exceptions import InvalidFileError
from annotations.formats import directories
from annotations.formats.directories import compute_signature, get_role_words, normalize_path
from annotations.formats.file_index import FileIndex
from annotations.formats.image_io import IMAGE_SUFFIXES, open_image
from annotations.formats.limits import MAX_PHOTO_BYTES

MAX_MASK_VALUES = 64
LOSSLESS_SUFFIXES = (".png", ".bmp", ".tif", ".tiff")
MASK_STEM_SUFFIX = re.compile(r"[_.-](?:masks?|labels?|lab|gt|seg|segmentation)$", re.IGNORECASE)
VISUALIZATION_STEM_SUFFIX = re.compile(r"[_.-](?:viz|vis|visualization|overlay)$", re.IGNORECASE)
LABEL_STUDIO_MASK_STEM = re.compile(r"task-\d+-annotation-\d+-by-.*")
LABELME_EXPORT_STEMS = ("img", "label")  # `labelme_export_json` writes img.png, label.png and label_viz.png.

type DirectoryRole = Literal["mask", "label", "visualization"] | None


@dataclass
class ImageRoles:
    photos: list[str] = field(default_factory=list)
    masks: dict[str, str] = field(default_factory=dict)  # The stem of each mask's photo, by the mask's path.
    visualizations: list[str] = field(default_factory=list)
    label_studio_masks: list[str] = field(default_factory=list)


def classify_images(file_index: FileIndex) -> ImageRoles:
    """Assign a role to each image file. Pixels are read only where a name suggests a mask but does not prove it."""
    paths = [PurePosixPath(path) for path in file_index.find_paths(*IMAGE_SUFFIXES)]
    directory_roles = {directory: _get_directory_role(directory) for directory in {path.parent for path in paths}}
    paths_by_stem: dict[str, list[PurePosixPath]] = defaultdict(list)
    for path in paths:
        if directory_roles[path.parent] is None:
            paths_by_stem[normalize_path(path.stem)].append(path)

    @cache
    def has_mask_pixels(path: PurePosixPath) -> bool:
        if path.suffix.lower() in LOSSLESS_SUFFIXES:
            with suppress(InvalidFileError), open_image(file_index.read(str(path), MAX_PHOTO_BYTES)) as image:
                return (image.convert("I") if image.mode == "I;16" else image).getcolors(MAX_MASK_VALUES) is not None
        return False

    def find_photos(path: PurePosixPath, stem: str) -> list[PurePosixPath]:
        """Return the other images with `stem` whose directory differs from that of `path` only in layout words."""
        names = compute_signature(path.parent.parts).names
        return [
            other
            for other in paths_by_stem.get(normalize_path(stem), ())
            if other != path and compute_signature(other.parent.parts).names == names
        ]

    def is_visualization(path: PurePosixPath) -> bool:
        stem = VISUALIZATION_STEM_SUFFIX.sub("", path.stem)
        return (stem != path.stem or directory_roles[path.parent] == "visualization") and bool(find_photos(path, stem))

    def is_mask(path: PurePosixPath, stem: str) -> bool:
        role = directory_roles[path.parent]
        same_stem_paths = paths_by_stem.get(normalize_path(stem), ())
        if role == "mask" and same_stem_paths:
            return True
        if role or stem != path.stem:
            return has_mask_pixels(path)
        return (
            len(same_stem_paths) > 1
            and has_mask_pixels(path)
            and any(not has_mask_pixels(other) for other in same_stem_paths)
        )

    roles = ImageRoles()
    for path in paths:
        photo_stem = MASK_STEM_SUFFIX.sub("", path.stem)
        if path.stem == LABELME_EXPORT_STEMS[1] and find_photos(path, LABELME_EXPORT_STEMS[0]):
            photo_stem = LABELME_EXPORT_STEMS[0]
        elif directory_roles[path.parent] and normalize_path(path.stem) in paths_by_stem:
            photo_stem = path.stem
        if LABEL_STUDIO_MASK_STEM.fullmatch(path.stem):
            roles.label_studio_masks.append(str(path))
        elif is_visualization(path):
            roles.visualizations.append(str(path))
        elif is_mask(path, photo_stem):
            roles.masks[str(path)] = photo_stem
        else:
            roles.photos.append(str(path))
    return roles


def _get_directory_role(directory: PurePosixPath) -> DirectoryRole:
    """Return the role that the innermost directory with a layout name gives its images."""
    for name in reversed(directory.parts):
        words = get_role_words(name)
        if words & directories.VISUALIZATION_WORDS:
            return "visualization"
        if words & directories.MASK_WORDS:
            return "mask"
        if words & directories.LABEL_WORDS:
            return "label"
        if words & directories.IMAGE_WORDS:
            break
    return None
