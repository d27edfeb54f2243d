"""Stored photos as `ImageSource`s. Their features are stored too, so each encoder runs once per photo."""

from collections.abc import Callable
from functools import partial

from annotations.core import storage
from annotations.exceptions import InvalidFileError
from annotations.formats.image_io import decode_image
from annotations.geometry.regions import deserialize_regions
from annotations.labelling.models import Annotation
from annotations.photos import files
from annotations.photos.models import Photo
from ml_worker.features.encoding import Encoder
from ml_worker.features.image_sources import MemoryImageSource
from ml_worker.types import Example


class StoredImageSource(MemoryImageSource):
    def __init__(self, photo: Photo) -> None:
        super().__init__(photo.size, lambda max_size: decode_image(files.read_original(photo), max_size))
        self.sha256 = photo.sha256

    def get_encoded_features(self, encoder: Encoder) -> bytes:
        path = files.get_derived_path(self.sha256, f"{encoder.key}.safetensors")
        return storage.read_file(storage.create_file_if_missing(path, partial(super().get_encoded_features, encoder)))


def load_example(annotation: Annotation) -> Example:
    photo = annotation.photo
    return Example(StoredImageSource(photo), deserialize_regions(annotation.regions), annotation.tag, photo.sha256)


def catch_file_errors[Item, Result](function: Callable[[Item], Result]) -> Callable[[Item], Result | Exception]:
    """Make `function` return the error of a missing or damaged file, so that the remaining photos are processed."""

    def call_function(item: Item) -> Result | Exception:
        try:
            return function(item)
        except (InvalidFileError, FileNotFoundError) as error:
            return error

    return call_function
