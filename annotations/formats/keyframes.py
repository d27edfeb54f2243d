"""Selects the sharpest frame of each distinct view in a video, by tracking the camera's motion."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from shapely import Polygon

SHARPNESS_SIZE = 960  # Pixels, on the longer axis.
TRACKING_SIZE = 320
TRACKING_INTERVAL_SECONDS = 1 / 31  # Frames of faster videos are skipped.
MAX_CORNER_COUNT = 80
MIN_INLIER_COUNT = 8
MIN_INLIER_FRACTION = 0.3
MAX_SCALE_CHANGE = 0.3  # Between two tracked frames.
MAX_STATIC_DIFFERENCE = 3  # Mean gray levels between two untrackable frames that show the same view.
MAX_UNTRACKED_SECONDS = 0.5  # After this long, the video is taken to have cut to another view.

# Overlap is the shared area as a fraction of the larger view.
MIN_FIRST_VIEW_OVERLAP = 0.75  # With the first frame of a shot.
MIN_NEXT_VIEW_OVERLAP = 0.15  # With the previous keyframe.
MAX_NEXT_VIEW_OVERLAP = 0.4
MAX_LAST_VIEW_OVERLAP = 0.6  # The end of a shot is kept if at least the rest of it is new.


@dataclass(frozen=True)
class _Candidate[Frame]:
    frame: Frame
    sharpness: float
    pose: np.ndarray  # (3, 3): from the frame's tracking pixels to those of the shot's first frame.


class _Shot[Frame]:
    """A run of frames between cuts. It holds two frames at most."""

    def __init__(self, first: _Candidate[Frame], shape: tuple[int, ...]) -> None:
        height, width = shape
        self._corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
        self._reference_pose = first.pose
        self._has_keyframe = False
        self._best: _Candidate[Frame] | None = first
        self._best_for_end: _Candidate[Frame] | None = None

    def add_frame(self, candidate: _Candidate[Frame]) -> Iterator[Frame]:
        """Yield the sharpest candidate once the camera has moved too far for a later frame to replace it."""
        overlap = self._compute_overlap(candidate.pose)
        if overlap < (MIN_NEXT_VIEW_OVERLAP if self._has_keyframe else MIN_FIRST_VIEW_OVERLAP):
            keyframe = self._best or self._best_for_end or candidate
            self._reference_pose = keyframe.pose
            self._has_keyframe = True
            self._best = self._best_for_end = None
            yield keyframe.frame
            overlap = self._compute_overlap(candidate.pose)
        if not self._has_keyframe or overlap <= MAX_NEXT_VIEW_OVERLAP:
            self._best = _select_sharper(self._best, candidate)
        elif overlap <= MAX_LAST_VIEW_OVERLAP:
            self._best_for_end = _select_sharper(self._best_for_end, candidate)

    def flush_keyframe(self) -> Iterator[Frame]:
        if keyframe := self._best or self._best_for_end:
            yield keyframe.frame

    def _compute_overlap(self, pose: np.ndarray) -> float:
        transform = np.linalg.solve(self._reference_pose, pose)
        corners = (self._corners @ transform[:2, :2].T + transform[:2, 2]).astype(np.float32)
        # cv2.intersectConvexConvex is unreliable where edges coincide, as they do in a static view.
        shared_area = Polygon(corners).intersection(Polygon(self._corners)).area
        return shared_area / max(cv2.contourArea(corners), cv2.contourArea(self._corners))


def select_keyframes[Frame](frames: Iterable[tuple[Frame, float, np.ndarray]]) -> Iterator[Frame]:
    """Yield one frame for a hover, and slightly overlapping frames for a pass.

    Args:
        frames: Each frame with its time in seconds and its (h, w) uint8 luma, in order.
    """
    shot: _Shot[Frame] | None = None
    tracked_image = np.empty(0)
    tracked_time = previous_time = -np.inf
    pose = np.eye(3)
    for frame, time_seconds, luma in frames:
        if 0 <= time_seconds - previous_time < TRACKING_INTERVAL_SECONDS:
            continue
        previous_time = time_seconds
        detailed_image = _downscale_image(luma, SHARPNESS_SIZE)
        image = _downscale_image(detailed_image, TRACKING_SIZE)
        sharpness = cv2.meanStdDev(cv2.Laplacian(detailed_image, cv2.CV_16S))[1].item()
        motion = _estimate_motion(image, tracked_image) if image.shape == tracked_image.shape else None
        if shot and motion is not None:
            pose = pose @ motion
            yield from shot.add_frame(_Candidate(frame, sharpness, pose))
        elif time_seconds - tracked_time > MAX_UNTRACKED_SECONDS:
            if shot:
                yield from shot.flush_keyframe()
            pose = np.eye(3)
            shot = _Shot(_Candidate(frame, sharpness, pose), image.shape)
        else:
            continue
        tracked_image = image
        tracked_time = time_seconds
    if shot:
        yield from shot.flush_keyframe()


def _select_sharper[Frame](best: _Candidate[Frame] | None, candidate: _Candidate[Frame]) -> _Candidate[Frame]:
    return best if best and best.sharpness >= candidate.sharpness else candidate


def _downscale_image(image: np.ndarray, max_size: int) -> np.ndarray:
    """Reduce by an integer factor, for which OpenCV has a fast path."""
    factor = max(1, round(max(image.shape) / max_size))
    return cv2.resize(image, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)


def _estimate_motion(image: np.ndarray, previous_image: np.ndarray) -> np.ndarray | None:
    """Return the (3, 3) similarity transform from `image` to `previous_image`, or None if they are unrelated."""
    corners = cv2.goodFeaturesToTrack(image, MAX_CORNER_COUNT, qualityLevel=0.01, minDistance=10)
    if corners is not None and len(corners) >= MIN_INLIER_COUNT:
        tracked_corners, statuses, _ = cv2.calcOpticalFlowPyrLK(image, previous_image, corners, None, winSize=(15, 15))
        is_tracked = statuses.ravel() == 1
        if is_tracked.sum() >= MIN_INLIER_COUNT:
            transform, inliers = cv2.estimateAffinePartial2D(
                corners[is_tracked], tracked_corners[is_tracked], ransacReprojThreshold=1.5
            )
            if (
                transform is not None
                and inliers.sum() >= max(MIN_INLIER_COUNT, MIN_INLIER_FRACTION * len(corners))
                and abs(np.hypot(*transform[0, :2]) - 1) < MAX_SCALE_CHANGE
            ):
                return np.vstack([transform, [0, 0, 1]])
    return np.eye(3) if cv2.absdiff(image, previous_image).mean() < MAX_STATIC_DIFFERENCE else None
