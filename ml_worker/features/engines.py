"""Two thread-safe ways to run a backbone: int8 ONNX on a CPU, and batched PyTorch on a GPU."""

import threading
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Protocol

import numpy as np
import torch
from filelock import FileLock

from ml_worker.cache import get_cache_directory
from ml_worker.device import get_device
from ml_worker.features.encoding import Encoder
from ml_worker.features.quantization import INPUT_NAME, export_quantized_graph
from ml_worker.features.weights import get_backbone_path, load_backbone
from ml_worker.parallel import get_threads_per_worker

GRAPH_FORMAT_VERSION = 2
MAX_CACHED_GRAPH_COUNT = 8  # About 25 MB each. Every fine-tuned version adds one.
ERROR_LOG_LEVEL = 3


class Engine(Protocol):
    image_size: int

    def compute_tokens(self, pixels: np.ndarray) -> torch.Tensor:
        """Map uint8 RGB, (image_size, image_size, 3), to the backbone's output, (patches, channels)."""


class BatchedTorchEngine:
    """The thread that acquires the GPU also processes every image that was queued while it waited."""

    def __init__(self, encoder: Encoder) -> None:
        self.backbone = load_backbone(encoder).to(get_device())
        self.image_size = self.backbone.image_size
        self.lock = threading.Lock()
        self.requests: SimpleQueue[tuple[np.ndarray, Future[torch.Tensor]]] = SimpleQueue()

    def compute_tokens(self, pixels: np.ndarray) -> torch.Tensor:
        result: Future[torch.Tensor] = Future()
        self.requests.put((pixels, result))
        with self.lock:
            if not result.done():
                images, futures = zip(*(self.requests.get() for _ in range(self.requests.qsize())), strict=True)
                try:
                    for future, tokens in zip(futures, self._run_batch(np.stack(images)), strict=True):
                        future.set_result(tokens)
                except RuntimeError as error:
                    for future in futures:
                        future.set_exception(error)
        return result.result()

    @torch.inference_mode()
    def _run_batch(self, images: np.ndarray) -> torch.Tensor:
        """Run the backbone. A batch that runs out of memory is split in half."""
        device = get_device()
        try:
            with torch.autocast(device.type, enabled=device.type == "cuda"):
                return self.backbone(torch.from_numpy(images).to(device).permute(0, 3, 1, 2).float()).float()
        except torch.OutOfMemoryError:
            if len(images) == 1:
                raise
        # Outside the handler, whose traceback references the failed batch's activations.
        return torch.cat([self._run_batch(half) for half in np.array_split(images, 2)])


class QuantizedOnnxEngine:
    """Exports the graph on first use, and caches it on disk."""

    def __init__(self, encoder: Encoder) -> None:
        import onnxruntime

        get_backbone_path()  # Reports a wrong GUSSET_BACKBONE even if the graph is cached.
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = get_threads_per_worker()
        options.log_severity_level = ERROR_LOG_LEVEL
        directory = get_cache_directory("graphs")
        graph_path = directory / f"{encoder.key}-int8-{GRAPH_FORMAT_VERSION}.onnx"
        with FileLock(directory / "graphs.lock"):
            if not graph_path.exists():
                paths = sorted(directory.glob("*.onnx"), key=lambda path: path.stat().st_atime, reverse=True)
                for stale_path in paths[MAX_CACHED_GRAPH_COUNT - 1 :]:
                    stale_path.unlink()
                export_quantized_graph(load_backbone(encoder), graph_path)
            self.session = onnxruntime.InferenceSession(graph_path, options, ["CPUExecutionProvider"])
        self.image_size: int = self.session.get_inputs()[0].shape[-1]

    def compute_tokens(self, pixels: np.ndarray) -> torch.Tensor:
        images = np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32)
        return torch.from_numpy(self.session.run(None, {INPUT_NAME: images})[0][0])
