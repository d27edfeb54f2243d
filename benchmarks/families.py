"""Trains every family through the command line, and prints the table of docs/benchmarks.md."""

import json
import resource
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.common import create_parser
from benchmarks.tiles import write_tiles
from tests.support.server import Server


@dataclass(frozen=True)
class TrainingRun:
    project: str
    family: str
    hyperparameters: str


# Families whose default weights are not on the Hugging Face Hub start from weights that are.
RUNS = {
    "Segmenter": TrainingRun("steel", "segmenter", "weights=none"),
    "CAM-K-OD, DINOv2": TrainingRun("steel", "cam-k-od", "weights=none"),
    "CAM-K-OD, ResNet50": TrainingRun("steel", "cam-k-od", "preset=paper epochs=4"),
    "YOLOv8n-seg": TrainingRun("steel", "yolov8", "preset=cpu weights=none epochs=22"),
    "Mask R-CNN": TrainingRun("steel", "mask-rcnn", "preset=cpu weights=timm/resnet50.a1_in1k epochs=5"),
    "EfficientDet-D0": TrainingRun("steel", "efficientdet", "preset=cpu weights=pretrained epochs=22"),
    "U-Net, graded": TrainingRun("steel", "unet", "preset=cpu weights=pretrained side=160 epochs=5"),
    "U-Net, binary": TrainingRun("steel", "unet", "preset=paper epochs=2 rate=0.001"),
    "Concrete, DINOv2": TrainingRun("concrete", "classifier", "preset=cpu"),
    "Concrete, EfficientNet-B0": TrainingRun(
        "concrete", "classifier", "preset=paper weights=timm/efficientnet_b0.ra_in1k rate=0.001 epochs=8"
    ),
    "Concrete, ResNet50": TrainingRun("concrete", "classifier", "preset=cpu backbone=resnet50 epochs=2"),
    "Concrete, small CNN": TrainingRun("concrete", "classifier", "preset=cpu backbone=small_cnn side=128 epochs=10"),
    "Tiles, DINOv2": TrainingRun("tiles", "classifier", "preset=cpu"),
    "Tiles, small CNN": TrainingRun("tiles", "classifier", "preset=cpu backbone=small_cnn side=128 epochs=10"),
}
SCHEMES = {"steel": "steel-corrosion", "concrete": "concrete-damage", "tiles": "corrosion-tags"}
COLUMNS = ("miou", "corrosion_iou", "mask_map50", "box_map50", "box_iou", "accuracy", "macro_f1")


def get_child_cpu_minutes() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) / 60


def train_version(server: Server, run: TrainingRun, source_directory: Path) -> dict[str, Any]:
    project_options = ("--project", run.project)
    import_marker = server.directory / f"{run.project}.imported"
    if not import_marker.exists():
        scheme = SCHEMES[run.project]
        server.run_json_command("import", source_directory, *project_options, "--scheme", scheme, "--approve")
        import_marker.touch()
    set_options = [f"--set={pair}" for pair in run.hyperparameters.split()]
    start_minutes = get_child_cpu_minutes()
    version = server.run_json_command("train", *project_options, "--model", run.family, *set_options)
    return version | {"cpu_minutes": get_child_cpu_minutes() - start_minutes}


def format_metric(metrics: dict[str, Any], key: str) -> str:
    if key not in metrics:
        return ""
    return "{:.3f} ({:.2f}–{:.2f})".format(metrics[key], *metrics["intervals"][key])


def print_table(output_directory: Path) -> None:
    print("", "Model", "Started from", "CPU minutes", *COLUMNS, "Severe missed", "Seconds a photo", "", sep=" | ")
    for name in RUNS:
        version = json.loads((output_directory / f"{name}.json").read_text())
        metrics = version["metrics"]
        cells = (
            name,
            version["started_from"],
            f"{version['cpu_minutes']:.0f}",
            *(format_metric(metrics, key) for key in COLUMNS),
            "{critical_missed} of {critical_regions}".format(**metrics) if "critical_missed" in metrics else "",
            f"{metrics['seconds_per_photo']:.2f}",
        )
        print("", *cells, "", sep=" | ", flush=True)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--concrete", type=Path, required=True, help="class directories, in train/ and val/")
    parser.add_argument("--keep", type=Path, required=True, help="the output directory; finished runs are reused")
    parser.add_argument("--only", nargs="+", choices=RUNS, metavar="ROW", help="train these rows, and print no table")
    arguments = parser.parse_args()
    output_directory = arguments.keep.resolve()
    server = Server(output_directory)
    source_directories = {
        "steel": arguments.data.resolve(),
        "concrete": arguments.concrete.resolve(),
        "tiles": output_directory / "tiles",
    }
    for name in arguments.only or RUNS:
        run = RUNS[name]
        if run.project == "tiles" and not source_directories["tiles"].exists():
            write_tiles(arguments.data, source_directories["tiles"])
        result_path = output_directory / f"{name}.json"
        if not result_path.exists():
            result_path.write_text(json.dumps(train_version(server, run, source_directories[run.project])))
    if not arguments.only:
        print_table(output_directory)


if __name__ == "__main__":
    main()
