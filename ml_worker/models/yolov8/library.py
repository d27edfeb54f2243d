"""Imports Ultralytics with telemetry and auto-installation off, and undoes its global side effects."""

import os

from PIL import Image

from ml_worker.cache import get_cache_directory

os.environ.update(
    YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_VERBOSE="0", YOLO_CONFIG_DIR=str(get_cache_directory("ultralytics"))
)
_thread_count = os.environ.get("OMP_NUM_THREADS")
_original_open = Image.open

from ultralytics.cfg import get_cfg  # noqa: E402
from ultralytics.nn.tasks import SegmentationModel, torch_safe_load  # noqa: E402
from ultralytics.utils.nms import non_max_suppression  # noqa: E402
from ultralytics.utils.ops import process_mask  # noqa: E402

Image.open = _original_open
if _thread_count is None:
    os.environ.pop("OMP_NUM_THREADS", None)  # It sets 1, which every later training process would inherit.

__all__ = ["SegmentationModel", "get_cfg", "non_max_suppression", "process_mask", "torch_safe_load"]
