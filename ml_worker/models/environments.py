"""A family's optional requirements: a pip extra, or a conda-forge environment of its own."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock

from annotations.exceptions import GussetError
from annotations.model_specs import ModelSpec
from ml_worker import launch
from ml_worker.cache import get_cache_directory

BASE_PACKAGES = ("python>=3.11", "py-opencv=*=headless*", "safetensors", "shapely>=2.1", "filelock")
CONDA_PROGRAMS = ("micromamba", "mamba", "conda")
MARKER_FILE = "made-by-gusset"  # Written last, so an environment that has it is complete.
ASSUMED_CUDA_VERSION = "12.9"  # For a CUDA environment created where no GPU is visible, such as in `docker build`.


def get_environment_directory(spec: ModelSpec) -> Path:
    return Path(os.environ.get("GUSSET_ENVIRONMENTS") or get_cache_directory("environments")) / spec.key


def get_interpreter(spec: ModelSpec) -> Path:
    directory = get_environment_directory(spec)
    if not (directory / MARKER_FILE).exists():
        raise GussetError(
            f"{spec.title} needs an environment of its own. Run `gusset setup {spec.key}` on each worker's machine."
        )
    return directory / "bin" / "python"


def build_launch_command(spec: ModelSpec, module_name: str) -> list[str]:
    """Return the command that runs `main()` of the module, in the interpreter that the family requires."""
    if spec.conda_packages:
        return [str(get_interpreter(spec)), "-I", launch.__file__, module_name]
    return [sys.executable, "-P", launch.__file__, module_name]


def require_installed(spec: ModelSpec) -> None:
    """Raise GussetError, with installation instructions, if the family can't run on this machine."""
    if spec.extra:
        module_name, extra_name = spec.extra
        if not find_spec(module_name):
            raise GussetError(
                f"{spec.title} needs the {extra_name} extra. Install Gusset again with it, as in "
                f"`uv pip install '.[{extra_name}]'`. {spec.license}"
            )
    if spec.conda_packages:
        get_interpreter(spec)


def supports_cuda(spec: ModelSpec) -> bool:
    """Return whether the PyTorch that trains this family can use a GPU that the worker's own PyTorch can."""
    return not spec.conda_packages or any(get_environment_directory(spec).glob("conda-meta/pytorch-*-cuda*.json"))


def create_environment(spec: ModelSpec, cuda: bool) -> Path:
    """Create the family's conda environment unless a suitable one exists. A CUDA build replaces a CPU build."""
    directory = get_environment_directory(spec)
    directory.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(directory.with_suffix(".lock")):
        if (directory / MARKER_FILE).exists() and (not cuda or supports_cuda(spec)):
            return directory
        program = next(filter(None, map(shutil.which, CONDA_PROGRAMS)), None)
        if program is None:
            raise GussetError(f"{spec.title} comes from conda-forge. Install micromamba or conda, and run this again.")
        # Conda environments aren't relocatable, so the previous one is moved aside, and back after a failure.
        previous_directory = directory.with_suffix(".previous")
        if (directory / MARKER_FILE).exists():
            shutil.rmtree(previous_directory, ignore_errors=True)
            directory.rename(previous_directory)
        shutil.rmtree(directory, ignore_errors=True)
        try:
            _install_packages(program, directory, spec, cuda)
        except BaseException:
            if previous_directory.exists():
                shutil.rmtree(directory, ignore_errors=True)
                previous_directory.rename(directory)
            raise
        shutil.rmtree(previous_directory, ignore_errors=True)
    return directory


def _install_packages(program: str, directory: Path, spec: ModelSpec, cuda: bool) -> None:
    packages = [package.format(build="cuda" if cuda else "cpu") for package in (*spec.conda_packages, *BASE_PACKAGES)]
    command = [program, "create", "-y", "-p", str(directory), "--override-channels", "-c", "conda-forge", *packages]
    overrides = {"CONDA_OVERRIDE_CUDA": ASSUMED_CUDA_VERSION} if cuda and not shutil.which("nvidia-smi") else {}
    if subprocess.run(command, stdout=sys.stderr, env=overrides | dict(os.environ)).returncode:
        raise GussetError(f"{Path(program).name} failed to create {directory}. Its own message is above.")
    (directory / MARKER_FILE).touch()
