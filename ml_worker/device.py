"""Selects the device that models run on."""

import ctypes
import platform
import re
import warnings
from dataclasses import dataclass
from functools import cache

import torch

# mallopt parameters, from glibc's malloc.h.
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3
TRIM_THRESHOLD_BYTES = 512 * 2**20
MMAP_THRESHOLD_BYTES = 32 * 2**20

_selected_gpu_index: int | None = None


@dataclass(frozen=True)
class GpuStatus:
    usable_indices: tuple[int, ...] = ()
    problems: tuple[str, ...] = ()  # Why the other GPUs can't be used.


@cache
def get_gpu_status() -> GpuStatus:
    """Find the GPUs that this build of PyTorch has kernels for."""
    with warnings.catch_warnings(action="ignore"):  # PyTorch's warnings duplicate `problems`.
        # The count comes from NVML, so it includes GPUs whose driver is too old for CUDA.
        if not torch.cuda.device_count():
            return GpuStatus()
        try:
            torch.cuda.init()
        except RuntimeError as error:
            return GpuStatus(problems=(f"CUDA {torch.version.cuda} failed to initialize: {error}",))
    usable_indices = []
    problems = []
    for index in range(torch.cuda.device_count()):
        major, minor = torch.cuda.get_device_capability(index)
        if _has_kernels(major, minor):
            usable_indices.append(index)
        else:
            problems.append(
                f"{torch.cuda.get_device_name(index)} has compute capability {major}.{minor}, "
                f"but PyTorch {torch.__version__} supports only {', '.join(torch.cuda.get_arch_list())}."
            )
    return GpuStatus(tuple(usable_indices), tuple(problems))


def _has_kernels(major: int, minor: int) -> bool:
    """Binary kernels ("sm") run within one major version; PTX ("compute") runs on every later GPU."""
    for kind, number in re.findall(r"(sm|compute)_(\d+)", " ".join(torch.cuda.get_arch_list())):
        capability = divmod(int(number), 10)
        if capability <= (major, minor) and (kind == "compute" or capability[0] == major):
            return True
    return False


def select_gpu(index: int) -> None:
    """Make `get_device` return this GPU in every thread. `torch.cuda.set_device` affects only the calling thread."""
    global _selected_gpu_index
    _selected_gpu_index = index
    torch.cuda.set_device(index)


def get_device() -> torch.device:
    """Return the selected GPU, else the first usable one, else the CPU."""
    _configure_allocator()
    if not (usable_indices := get_gpu_status().usable_indices):
        return torch.device("cpu")
    return torch.device("cuda", usable_indices[0] if _selected_gpu_index is None else _selected_gpu_index)


def is_out_of_memory(error: BaseException) -> bool:
    """Return whether PyTorch failed to allocate a tensor, on a GPU or the CPU."""
    return isinstance(error, torch.OutOfMemoryError) or "can't allocate memory" in str(error)


@cache
def _configure_allocator() -> None:
    """By default glibc returns each freed tensor to the kernel, and page faults then take a third of a step."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD_BYTES)
        libc.mallopt(M_TRIM_THRESHOLD, TRIM_THRESHOLD_BYTES)
