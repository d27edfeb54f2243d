"""Videos and PDF reports: files from which photos are extracted."""

from collections.abc import Callable, Iterator
from pathlib import PurePosixPath

from annotations.exceptions import InvalidFileError
from annotations.formats.dataset import Dataset, LoadedPhoto
from annotations.formats.file_index import SUBTITLE_SUFFIXES, FileIndex
from annotations.formats.limits import MAX_EXTRACTED_PHOTOS
from annotations.formats.records import Diagnostic

VIDEO_SUFFIXES = (".mp4", ".mov", ".m4v")
PDF_SUFFIX = ".pdf"
LIVE_PHOTO_SUFFIXES = (".HEIC", ".heic", ".JPG", ".jpg")


def find_media_paths(file_index: FileIndex) -> list[str]:
    """Return the videos and PDFs, and the subtitle files that go with videos."""
    return file_index.find_paths(*VIDEO_SUFFIXES, PDF_SUFFIX, *SUBTITLE_SUFFIXES)


def select_source_paths(file_index: FileIndex, dataset: Dataset) -> list[str]:
    """Return the videos and PDFs to extract photos from. Those that only accompany photos get a notice."""
    labeled_directories = {directory for path in dataset.label_paths for directory in PurePosixPath(path).parents}
    source_paths = []
    for path in file_index.find_paths(*VIDEO_SUFFIXES, PDF_SUFFIX):
        file = PurePosixPath(path)
        suffix = file.suffix.lower()
        if suffix == PDF_SUFFIX and file.parent in labeled_directories:
            dataset.notices.append(Diagnostic(path, "skipped as a labeled data set's documentation; import it alone"))
        elif suffix == ".mov" and any(str(file.with_suffix(other)) in file_index for other in LIVE_PHOTO_SUFFIXES):
            dataset.notices.append(Diagnostic(path, "skipped: the clip of a Live Photo"))
        else:
            source_paths.append(path)
    return source_paths


def extract_photos(
    file_index: FileIndex, path: str, frame_interval: float | None, on_progress: Callable[[float], None]
) -> Iterator[LoadedPhoto | Diagnostic]:
    """Yield the photos of one video or PDF, and diagnostics for what cannot be read."""
    # FFmpeg and PDFium are loaded on first use, which keeps them out of the web process.
    from annotations.formats import pdf, video

    if path.lower().endswith(PDF_SUFFIX):
        results = pdf.extract_photos(file_index, path, on_progress)
    else:
        results = video.extract_frames(file_index, path, frame_interval, on_progress)
    photo_count = 0
    try:
        for result in results:
            photo_count += isinstance(result, LoadedPhoto)
            if photo_count > MAX_EXTRACTED_PHOTOS:
                raise InvalidFileError(
                    f"it exceeds the limit of {MAX_EXTRACTED_PHOTOS:,} photos; the rest were skipped"
                )
            yield result
        if not photo_count:
            yield Diagnostic(path, "no photo was found in it", "error")
    except InvalidFileError as error:
        yield Diagnostic(path, str(error), "error")
