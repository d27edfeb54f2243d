from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotations.formats.dataset import Dataset
from annotations.formats.file_index import FileIndex
from gusset.management.base import (
    GussetCommand,
    add_mapping_option,
    add_project_option,
    get_project_by_name,
    parse_class_mapping,
    show_progress_bar,
)

JSON_ONLY_KEYS = ("intervals", "confusion", "curves")


class Command(GussetCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, help="a labeled directory or zip")
        add_project_option(parser, required=False)
        parser.add_argument("--model", metavar="FAMILY|VERSION", help="default: the project's pre-fill, or the starter")
        parser.add_argument("--clicks", action="store_true", help="also correct each pre-fill with simulated clicks")
        add_mapping_option(parser)

    def run(self, **options: Any) -> dict[str, Any]:
        from ml_worker.inference.standalone import evaluate_dataset
        from ml_worker.jobs.predictors import resolve_predictor

        with FileIndex(options["path"]) as file_index, show_progress_bar() as report_progress:
            project = get_project_by_name(options["project"]) if options["project"] else None
            predictor = resolve_predictor(project, options["model"])
            dataset = Dataset(file_index, predictor.scheme, parse_class_mapping(options["map"], predictor.scheme))
            try:
                return evaluate_dataset(dataset, predictor, options["clicks"], report_progress)
            finally:
                self.print_diagnostics(notice.to_json() for notice in dataset.notices)

    def print_result(self, result: dict[str, Any]) -> None:
        def format_value(key: str, value: Any) -> str:
            if isinstance(value, dict):
                return ", ".join(f"{name}: {item}" for name, item in value.items())
            interval = result["intervals"].get(key)
            return f"{value} (95% interval {interval[0]} to {interval[1]})" if interval else str(value)

        self.print_table(
            ("Metric", "Value"),
            ((key, format_value(key, value)) for key, value in result.items() if key not in JSON_ONLY_KEYS),
        )
