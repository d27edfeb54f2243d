"""Detectron2's conda builds need Python 3.11 or later, and run part of Gusset's source."""

import os
import subprocess
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
INTERPRETER = ROOT / ".tools/python3.11/bin/python"
SCRIPT = """
import sys
import ml_worker.models.mask_rcnn.model, ml_worker.models.remote, ml_worker.models.train_main
assert sys.version_info[:2] == (3, 11)
print(*(module.__file__ for name, module in sys.modules.items() if name.startswith(("annotations", "ml_worker"))))
"""


def get_python_311_paths():
    """Return the files for which ruff keeps Python 3.11 syntax."""
    patterns = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["ruff"]["per-file-target-version"]
    script = f"shopt -s globstar; echo {' '.join(patterns)}"
    return set(subprocess.check_output(["bash", "-c", script], cwd=ROOT, text=True).split())


@pytest.mark.slow
def test_detectron_entry_points_import_on_python_311():
    if not INTERPRETER.exists() and "CI" not in os.environ:
        pytest.skip("needs the environment that .ci/run creates")
    result = subprocess.run([INTERPRETER, "-c", SCRIPT], cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    imported_paths = {str(Path(path).relative_to(ROOT)) for path in result.stdout.split()}
    assert imported_paths - get_python_311_paths() == {"annotations/__init__.py"}
