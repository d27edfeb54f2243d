"""Corrupts the labels of a tenth of the training photos, and measures the recall of `gusset audit` in its top fifth."""

import json
import shutil
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from annotations.schemes import STEEL_CORROSION
from benchmarks.common import create_parser, create_scratch_directory, print_metrics, reuse_features, time_call
from tests.support.server import Server

CORRUPTIONS = ("regraded", "erased", "mirrored", "swapped")
CORRUPTED_FRACTION = 0.1
REVIEWED_FRACTION = 0.2


def corrupt_labels(document: dict[str, Any], corruption: str, other_document: dict[str, Any]) -> None:
    size = np.array([document["imageWidth"], document["imageHeight"]])
    if corruption == "erased":
        document["shapes"] = []
    elif corruption == "swapped":
        scale = size / (other_document["imageWidth"], other_document["imageHeight"])
        document["shapes"] = [
            shape | {"points": (shape["points"] * scale).tolist()} for shape in other_document["shapes"]
        ]
    for shape in document["shapes"]:
        if corruption == "regraded":
            shape["label"] = STEEL_CORROSION.names[(STEEL_CORROSION.match(shape["label"]) or 0) % 3]
        elif corruption == "mirrored":
            shape["points"] = (size - shape["points"]).tolist()


def write_corrupted_copy(source_directory: Path, output_directory: Path, seed: int) -> dict[str, str]:
    """Return the corruption of each changed label file, by its stem."""
    shutil.copytree(source_directory, output_directory, copy_function=shutil.copyfile).chmod(0o755)
    paths = sorted(output_directory.glob("*.json"))
    indices = np.random.default_rng(seed).permutation(len(paths))[: int(len(paths) * CORRUPTED_FRACTION)]
    corruptions = {}
    for position, index in enumerate(indices):
        path = paths[index]
        corruptions[path.stem] = CORRUPTIONS[position % len(CORRUPTIONS)]
        document = json.loads(path.read_bytes())
        other_document = json.loads((source_directory / paths[index - len(paths) // 2].name).read_bytes())
        corrupt_labels(document, corruptions[path.stem], other_document)
        path.write_text(json.dumps(document))
    return corruptions


def main() -> None:
    parser = create_parser(__doc__, cache=True)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with create_scratch_directory() as directory:
        corruptions = write_corrupted_copy(arguments.data / "train", directory / "train", arguments.seed)
        server = Server(directory)
        server.run_json_command("import", directory / "train", "--project", "Corrupted", "--approve")
        reuse_features(arguments.cache, server)
        seconds, findings = time_call(lambda: server.run_json_command("audit", "--project", "Corrupted"))
    top_findings = findings[: int(len(findings) * REVIEWED_FRACTION)]
    found_counts = Counter(corruptions.get(Path(finding["name"]).stem) for finding in top_findings)
    print_metrics(
        "label audit",
        recall=sum(found_counts[corruption] for corruption in CORRUPTIONS) / len(corruptions),
        seconds=seconds,
        **{name: f"{found_counts[name]} of {count}" for name, count in Counter(corruptions.values()).items()},
    )


if __name__ == "__main__":
    main()
