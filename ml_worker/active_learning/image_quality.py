"""Detects photos that are too blurred or too dark to label first."""

import cv2
import numpy as np

# Both are well below the minimum over the pretrained models' 332 training photos.
MIN_SHARPNESS = 0.45
MIN_BRIGHTNESS = 60
# The brightest and sharpest parts decide, so that a deep shadow or plain paint is not an issue.
BRIGHTNESS_QUANTILE = 0.95
DETAIL_QUANTILE = 0.995
FINE_SIGMA = 0.8
COARSE_SIGMA = 2.5
MIN_FINE_DETAIL = 0.01


def detect_quality_issue(thumbnail: np.ndarray) -> str:
    """Return "dark", "blurred" or "" for a uint8 RGB thumbnail."""
    gray = cv2.cvtColor(thumbnail, cv2.COLOR_RGB2GRAY).astype(np.float32)
    if np.quantile(gray[::2, ::2], BRIGHTNESS_QUANTILE) < MIN_BRIGHTNESS:
        return "dark"
    lightly_blurred = cv2.GaussianBlur(gray, (0, 0), FINE_SIGMA)
    strongly_blurred = cv2.GaussianBlur(gray, (0, 0), COARSE_SIGMA)
    fine_detail = np.quantile(np.abs(gray - lightly_blurred), DETAIL_QUANTILE)
    coarse_detail = np.quantile(np.abs(lightly_blurred - strongly_blurred), DETAIL_QUANTILE)
    return "blurred" if fine_detail <= MIN_SHARPNESS * coarse_detail + MIN_FINE_DETAIL else ""
