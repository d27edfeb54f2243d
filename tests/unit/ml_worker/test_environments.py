"""Conda environments, with a shell script in place of micromamba."""

import pytest

from annotations.exceptions import GussetError
from ml_worker.models.environments import create_environment, supports_cuda
from ml_worker.models.mask_rcnn import SPEC

MOCK_MICROMAMBA = """#!/bin/sh
[ -z "$MOCK_FAILURE" ] || exit 1
case "$*" in *=cuda*) build=cuda129 ;; *) build=cpu_mkl ;; esac
mkdir -p "$4/conda-meta" && touch "$4/conda-meta/pytorch-2.12.0-${build}_0.json"
"""


@pytest.fixture(autouse=True)
def cpu_environment(tmp_path, monkeypatch):
    (tmp_path / "micromamba").write_text(MOCK_MICROMAMBA)
    (tmp_path / "micromamba").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setenv("GUSSET_ENVIRONMENTS", str(tmp_path / "environments"))
    return create_environment(SPEC, cuda=False)


def test_cuda_setup_replaces_cpu_environment():
    assert not supports_cuda(SPEC)
    create_environment(SPEC, cuda=True)
    assert supports_cuda(SPEC)


def test_cpu_setup_keeps_cuda_environment():
    create_environment(SPEC, cuda=True)
    create_environment(SPEC, cuda=False)
    assert supports_cuda(SPEC)


def test_failed_setup_keeps_previous_environment(cpu_environment, monkeypatch):
    monkeypatch.setenv("MOCK_FAILURE", "1")
    with pytest.raises(GussetError, match="failed to create"):
        create_environment(SPEC, cuda=True)
    assert list(cpu_environment.glob("conda-meta/pytorch-*-cpu*"))
