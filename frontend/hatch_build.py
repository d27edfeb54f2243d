"""Builds the frontend into the wheel, so that only installing from source needs Node."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class FrontendHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":  # In a checkout, `make` builds it.
            return
        npm = shutil.which("npm")
        if npm is None:
            raise RuntimeError("Installing Gusset from source needs Node 26 or newer. A wheel doesn't.")
        frontend = Path(self.root, "frontend")
        if not (frontend / "node_modules").exists():
            subprocess.run([npm, "ci", "--omit=dev", "--no-audit", "--no-fund"], cwd=frontend, check=True)
        subprocess.run([npm, "run", "build"], cwd=frontend, check=True)
