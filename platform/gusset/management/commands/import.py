from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path
from typing import Any

from annotations.exceptions import GussetError
from annotations.formats.limits import MAX_VIDEO_SECONDS
from annotations.formats.records import SPLITS
from annotations.photos.asset_metadata import parse_path_pattern
from annotations.projects.models import Project
from annotations.schemes import BUILT_IN_SCHEMES, STEEL_CORROSION
from annotations.transfers.payloads import MIN_FRAME_INTERVAL_SECONDS, ImportOptions, ImportPayload
from annotations.workflows.create_project import create_project
from gusset.management.base import GussetCommand, add_mapping_option, add_project_option, parse_class_mapping, run_job

LABEL_MODE_FLAGS = (
    ("--approve", "approved", "import labels as approved, not for review"),
    ("--proposals", "proposals", "import labels as suggestions to correct"),
    ("--photos-only", "ignored", "leave the labels out"),
)


def parse_frame_interval(text: str) -> float:
    if not (text.replace(".", "", 1).isdecimal() and MIN_FRAME_INTERVAL_SECONDS <= float(text) <= MAX_VIDEO_SECONDS):
        raise ArgumentTypeError(f"it takes seconds, from {MIN_FRAME_INTERVAL_SECONDS} to {MAX_VIDEO_SECONDS}")
    return float(text)


class Command(GussetCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, help="a photo, a video, a PDF, a folder or a zip")
        add_project_option(parser)
        parser.add_argument("--scheme", choices=BUILT_IN_SCHEMES, help="for a new project (default: steel-corrosion)")
        parser.add_argument("--split", choices=SPLITS, help="put all new photos in this split")
        label_modes = parser.add_mutually_exclusive_group()
        for flag, mode, help_text in LABEL_MODE_FLAGS:
            label_modes.add_argument(
                flag, dest="label_mode", action="store_const", const=mode, default="review", help=help_text
            )
        add_mapping_option(parser)
        parser.add_argument(
            "--folders",
            dest="path_pattern",
            default="",
            metavar="PATTERN",
            help="what the innermost folders name, such as structure/inspection/element; end in /* for the outermost",
        )
        parser.add_argument(
            "--frame-interval",
            type=parse_frame_interval,
            metavar="SECONDS",
            help="sample videos evenly (default: the sharpest frame of each distinct view)",
        )

    def run(self, **options: Any) -> dict[str, Any]:
        path = options["path"].resolve()
        if not path.exists():
            raise GussetError(f"There is no file or folder at {path}.")
        parse_path_pattern(options["path_pattern"])
        project = _get_or_create_project(options["project"].strip(), options["scheme"])
        import_options = ImportOptions(
            labels=options["label_mode"],
            split=options["split"],
            mapping=parse_class_mapping(options["map"], project.scheme),
            folders=options["path_pattern"],
            frame_interval=options["frame_interval"],
        )
        result = run_job("import", project, **ImportPayload(path=str(path), options=import_options).to_json()).result
        self.print_diagnostics(result["notices"])
        if not result["photos"] + result["repeats"]:
            raise GussetError(f"No photo could be read from {path}.")
        return result

    def print_result(self, result: dict[str, Any]) -> None:
        self.stdout.write(result["summary"])


def _get_or_create_project(name: str, scheme_key: str | None) -> Project:
    project = Project.objects.filter(name=name).first()
    if project is None:
        return create_project(name, BUILT_IN_SCHEMES[scheme_key or STEEL_CORROSION.key])
    if scheme_key and scheme_key != project.scheme.key:
        raise GussetError(f'The project "{name}" already has the scheme {project.scheme.key}.')
    return project
