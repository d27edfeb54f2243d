"""A script that runs `main()` of the module named by its first argument, in any interpreter."""

import importlib
import importlib.util
import sys
from pathlib import Path


def _import_package(package: str) -> None:
    """Import by path: adding the parent directory to `sys.path` could expose another environment's PyTorch."""
    spec = importlib.util.spec_from_file_location(package, Path(__file__).parents[1] / package / "__init__.py")
    assert spec
    assert spec.loader
    sys.modules[package] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[package])


if __name__ == "__main__":
    _import_package("annotations")
    _import_package("ml_worker")
    importlib.import_module(sys.argv[1]).main()
