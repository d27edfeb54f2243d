"""Extracts photos from MP4 and MOV videos."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePosixPath

import av
import numpy as np
from av.container import InputContainer

from annotations.exceptions import InvalidFileError
from annotations.formats import limits
from annotations.formats.dataset import LoadedPhoto, PhotoSource
from annotations.formats.dji_subtitles import SubtitleTrack
from annotations.formats.file_index import SUBTITLE_SUFFIXES, FileIndex
from annotations.formats.image_io import PhotoMetadata, encode_jpeg, validate_pixel_count
from annotations.formats.keyframes import select_keyframes

FRAME_JPEG_QUALITY = 95
MAX_MISSING_SECONDS = 1  # A video that ends earlier than its header states by more than this is truncated.
TIME_TOLERANCE_SECONDS = 1e-4
PLANAR_8_BIT_FORMATS = ("yuv420p", "yuvj420p", "yuv422p", "yuvj422p")

type TimedFrame = tuple[av.VideoFrame, float]  # With its time in seconds from the start.


def find_subtitle_path(file_index: FileIndex, video_path: str) -> str | None:
    paths = (str(PurePosixPath(video_path).with_suffix(suffix)) for suffix in SUBTITLE_SUFFIXES)
    return next((path for path in paths if path in file_index), None)


def extract_frames(
    file_index: FileIndex, path: str, interval_seconds: float | None, on_progress: Callable[[float], None]
) -> Iterator[LoadedPhoto]:
    """Yield upright JPEG frames, with the positions in a DJI subtitle file beside the video.

    Args:
        interval_seconds: The time between frames. If None, the sharpest frame of each distinct view is selected.
        on_progress: Called with the fraction of the video that has been decoded.

    Raises:
        InvalidFileError: The video exceeds a limit or cannot be decoded. Frames yielded before that are intact.
    """
    subtitles = SubtitleTrack()
    if subtitle_path := find_subtitle_path(file_index, path):
        subtitles = SubtitleTrack(file_index.read(subtitle_path, limits.MAX_SUBTITLE_BYTES).decode(errors="replace"))
    with file_index.open(path, limits.MAX_VIDEO_BYTES) as file:
        try:
            # With the demuxer named, a playlist renamed to .mp4 cannot make FFmpeg open other files.
            with av.open(file, "r", format="mov") as container:
                decoder = _FrameDecoder(container, interval_seconds, on_progress)
                for frame, time_seconds in _select_frames(decoder, interval_seconds):
                    yield _build_photo(PurePosixPath(path), frame, time_seconds, subtitles)
        except (av.FFmpegError, OSError) as error:
            raise InvalidFileError(f"the video is damaged, encrypted or not an MP4 or MOV ({error.strerror})") from None
    if decoder.error:
        raise InvalidFileError(decoder.error)


class _FrameDecoder:
    """Iterates over the frames before any damage, and then sets `error`, so that pending keyframes are kept."""

    def __init__(
        self, container: InputContainer, interval_seconds: float | None, on_progress: Callable[[float], None]
    ) -> None:
        if not container.streams.video or not container.streams.video[0].cctx:
            raise InvalidFileError("it has no video stream in a supported codec; convert it to H.264 or HEVC")
        self.error = ""
        self._container = container
        self._on_progress = on_progress
        self._stream = container.streams.video[0]
        self._stream.cctx.thread_type = "AUTO"
        self._duration = float((self._stream.duration or 0) * (self._stream.time_base or 0))
        validate_pixel_count((self._stream.cctx.width, self._stream.cctx.height), limits.MAX_VIDEO_PIXELS)
        _validate_duration(self._duration)
        if interval_seconds and self._duration / interval_seconds > limits.MAX_EXTRACTED_PHOTOS:
            raise InvalidFileError(
                f"a frame every {interval_seconds:g} s exceeds the limit of {limits.MAX_EXTRACTED_PHOTOS:,} frames"
            )

    def __iter__(self) -> Iterator[TimedFrame]:
        start_seconds = None
        end_seconds = 0.0
        is_damaged = False
        try:
            for frame in self._container.decode(self._stream):
                if is_damaged := frame.is_corrupt or frame.time is None:
                    break
                start_seconds = frame.time if start_seconds is None else start_seconds
                time_seconds = frame.time - start_seconds
                _validate_duration(time_seconds)
                end_seconds = time_seconds + float(frame.duration * (frame.time_base or 0))
                self._on_progress(min(1, time_seconds / (self._duration or 1)))
                yield frame, time_seconds
        except av.FFmpegError:
            is_damaged = True
        if start_seconds is None:
            self.error = "no frame can be decoded: the video is damaged or encrypted"
        elif is_damaged or self._duration - end_seconds > MAX_MISSING_SECONDS:
            self.error = f"the video is damaged or truncated at {end_seconds:.1f} s; only earlier frames were read"


def _validate_duration(seconds: float) -> None:
    if seconds > limits.MAX_VIDEO_SECONDS:
        raise InvalidFileError(f"the video exceeds the limit of {limits.MAX_VIDEO_SECONDS // 60} minutes")


def _select_frames(frames: Iterable[TimedFrame], interval_seconds: float | None) -> Iterator[TimedFrame]:
    if interval_seconds is None:
        yield from select_keyframes(((frame, seconds), seconds, _get_luma(frame)) for frame, seconds in frames)
        return
    previous_index = -1.0
    for frame, time_seconds in frames:
        if (interval_index := (time_seconds + TIME_TOLERANCE_SECONDS) // interval_seconds) > previous_index:
            previous_index = interval_index
            yield frame, time_seconds


def _get_luma(frame: av.VideoFrame) -> np.ndarray:
    """Return (h, w) uint8 luma, without a copy where the pixel format allows."""
    if frame.format.name not in PLANAR_8_BIT_FORMATS:
        return frame.to_ndarray(format="gray")
    plane = frame.planes[0]
    return np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size)[: frame.height, : frame.width]


def _build_photo(
    video_path: PurePosixPath, frame: av.VideoFrame, time_seconds: float, subtitles: SubtitleTrack
) -> LoadedPhoto:
    image = frame.to_image().rotate(round(frame.rotation / 90) * 90, expand=True)
    telemetry = subtitles.find_telemetry(time_seconds + TIME_TOLERANCE_SECONDS)
    minutes, milliseconds = divmod(round(time_seconds * 1000), 60_000)
    name = f"{video_path.stem}_{minutes:02}m{milliseconds // 1000:02}s{milliseconds % 1000:03}.jpg"
    return LoadedPhoto(
        path=str(video_path.with_name(name)),
        split=None,
        data=encode_jpeg(image, FRAME_JPEG_QUALITY),
        metadata=PhotoMetadata(image.size, 1, telemetry.taken_at, telemetry.position),
        source=PhotoSource(video_path.name, time_seconds=round(time_seconds, 3)),
    )
