"""Runs every benchmark in sequence, and exits non-zero if any failed."""

import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks.common import create_parser, print_metrics, time_call


def main() -> None:
    parser = create_parser(__doc__)
    parser.prog = "python -m benchmarks"
    parser.add_argument("--concrete", type=Path, required=True, help="class directories, in train/ and val/")
    parser.add_argument("--label-studio", type=Path, required=True, help="the label-studio executable")
    parser.add_argument("--keep", type=Path, required=True, help="a directory for features and trained models")
    parser.add_argument("--skip", nargs="+", default=[], metavar="NAME", help="such as families, which takes longest")
    arguments = parser.parse_args()
    data = ["--data", arguments.data]
    cache = ["--cache", arguments.keep / "features"]
    concrete = ["--concrete", arguments.concrete]
    peer = ["--label-studio", arguments.label_studio]
    commands = {
        "folds": ["ml_worker.pretrained.build", arguments.data, *cache, "--steps", "folds"],
        "robustness": ["benchmarks.robustness", *data, *concrete],
        "clicks": ["benchmarks.clicks", *data],
        **{
            name: [f"benchmarks.{name}", *data, *cache]
            for name in ("selection", "first_retraining", "audit", "prefill")
        },
        "editor": ["benchmarks.editor", *data, *peer],
        "scale": ["benchmarks.scale", *peer],
        "team": ["benchmarks.load_test", "--people", 50, "--team"],
        "crowd": ["benchmarks.load_test", "--people", 10],
        "transfers": ["benchmarks.transfers", *data, *peer],
        "upload": ["benchmarks.upload", *data],
        "interfaces": ["benchmarks.interfaces"],
        "families": ["benchmarks.families", *data, *concrete, "--keep", arguments.keep / "families"],
    }
    if unknown_names := set(arguments.skip) - commands.keys():
        parser.error(f"unknown benchmark {min(unknown_names)}; choose from {', '.join(commands)}")
    failed_names = []
    for name, command in commands.items():
        if name in arguments.skip:
            continue
        seconds, exit_code = time_call(partial(subprocess.call, [sys.executable, "-m", *map(str, command)]))
        print_metrics(f"{name} ended", minutes=seconds / 60, exit_code=exit_code)
        if exit_code:
            failed_names.append(name)
    sys.exit(f"Failed: {', '.join(failed_names)}" if failed_names else 0)


if __name__ == "__main__":
    main()
