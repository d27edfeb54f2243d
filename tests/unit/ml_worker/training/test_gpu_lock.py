"""GPU selection, with PyTorch's CUDA queries mocked."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import torch

from ml_worker import device
from ml_worker.training.gpu_lock import acquire_device, acquire_gpu_lock


@pytest.fixture
def mock_gpus(monkeypatch, tmp_path):
    def set_capabilities(*capabilities, init_error=None):
        functions = {
            "device_count": lambda: len(capabilities),
            "init": Mock(side_effect=init_error),
            "set_device": Mock(),
            "get_arch_list": lambda: ["sm_75", "sm_80", "sm_90", "compute_120"],
            "get_device_capability": capabilities.__getitem__,
            "get_device_name": "GPU {}".format,
            "get_device_properties": lambda index: SimpleNamespace(uuid=f"{tmp_path.name}-{index}", name=index),
        }
        for name, function in functions.items():
            monkeypatch.setattr(torch.cuda, name, function)
        monkeypatch.setattr(device, "_selected_gpu_index", None)
        device.get_gpu_status.cache_clear()

    yield set_capabilities
    device.get_gpu_status.cache_clear()


def collect_device_messages():
    messages = []
    with acquire_device(lambda fraction, message: messages.append(message)):
        return messages


def test_old_driver_falls_back_to_cpu(mock_gpus):
    mock_gpus((8, 6), init_error=RuntimeError("The NVIDIA driver on your system is too old"))
    problem, selection = collect_device_messages()
    assert "driver on your system is too old" in problem
    assert selection == "Training on CPU"
    assert device.get_device().type == "cpu"


def test_old_gpu_falls_back_to_cpu(mock_gpus):
    mock_gpus((6, 1))
    problem, selection = collect_device_messages()
    assert "compute capability 6.1" in problem
    assert selection == "Training on CPU"


def test_usable_gpus_have_binary_or_ptx_kernels(mock_gpus):
    mock_gpus((7, 0), (7, 5), (8, 9), (10, 0), (13, 0))
    assert device.get_gpu_status().usable_indices == (1, 2, 4)


def test_selected_gpu_applies_to_every_thread(mock_gpus, tmp_path):
    mock_gpus((8, 0), (8, 0))
    with acquire_gpu_lock([f"{tmp_path.name}-0"], print), acquire_device(print), ThreadPoolExecutor() as pool:
        assert pool.submit(device.get_device).result() == torch.device("cuda", 1)


def test_each_gpu_has_one_holder(tmp_path):
    gpu_ids = [f"{tmp_path.name}-{index}" for index in range(2)]
    is_waiting = threading.Event()

    def acquire_third_lock():
        with acquire_gpu_lock(gpu_ids, lambda *_: is_waiting.set()) as index:
            return index

    with ThreadPoolExecutor() as pool, acquire_gpu_lock(gpu_ids, print) as first_index:
        with acquire_gpu_lock(gpu_ids, print) as second_index:
            future = pool.submit(acquire_third_lock)
            assert is_waiting.wait(10)
            assert not future.done()
        assert (first_index, second_index, future.result(10)) == (0, 1, 1)
