"""Implementations of `ImageSource`. Features are computed on first use and then cached."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

from annotations.atomic import create_atomically
from annotations.geometry.regions import Size
from ml_worker.features.encoding import BASE_ENCODER, DECODE_SIZE, Encoder, Features


def _encode_image(image: Image.Image, encoder: Encoder) -> bytes:
    from ml_worker.features.extraction import encode_image  # Conda environments lack its dependencies.

    return encode_image(image, encoder)


def get_features_path(base_path: Path, encoder: Encoder) -> Path:
    """Return the file in which a `FileImageSource` with `base_path` caches the features of `encoder`."""
    return base_path.with_name(f"{base_path.stem}.{encoder.key}.safetensors")


@dataclass
class MemoryImageSource:
    """Decodes the image once, and encodes it once per encoder."""

    size: Size
    decode: Callable[[int], Image.Image]
    _image: Image.Image | None = field(default=None, init=False)
    _features: dict[Encoder, Features] = field(default_factory=dict, init=False)

    @classmethod
    def from_image(cls, image: Image.Image, size: Size | None = None) -> "MemoryImageSource":
        return cls(size or image.size, lambda _: image)

    def get_image(self, max_size: int = DECODE_SIZE) -> Image.Image:
        if max_size != DECODE_SIZE:
            return self.decode(max_size)
        self._image = self._image or self.decode(max_size)
        return self._image

    def get_encoded_features(self, encoder: Encoder) -> bytes:
        return _encode_image(self.get_image(), encoder)

    def get_features(self, encoder: Encoder = BASE_ENCODER) -> Features:
        if encoder not in self._features:
            self._features[encoder] = Features.from_bytes(self.get_encoded_features(encoder))
        return self._features[encoder]


@dataclass(frozen=True)
class FileImageSource:
    """Caches features on disk and nothing in memory, so that a training set can be larger than memory."""

    size: Size
    read: Callable[[], Image.Image]
    base_path: Path

    def get_image(self, max_size: int = DECODE_SIZE) -> Image.Image:
        return self.read()

    def get_features(self, encoder: Encoder = BASE_ENCODER) -> Features:
        path = get_features_path(self.base_path, encoder)
        if not path.exists():
            with create_atomically(path) as partial_path:
                partial_path.write_bytes(_encode_image(self.get_image(), encoder))
        return Features.from_bytes(path.read_bytes())
