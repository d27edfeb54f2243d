from argparse import ArgumentParser
from typing import Any

from annotations.learning.metric_tables import build_overall_rows
from annotations.learning.versions import get_published_versions, resolve_version
from annotations.workflows.comparisons import build_comparison_payload
from gusset.management.base import GussetCommand, add_project_option, get_project_by_name, run_job


class Command(GussetCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("models", nargs="*", metavar="FAMILY|VERSION", help="default: all that are published")
        add_project_option(parser)

    def run(self, **options: Any) -> list[dict[str, Any]]:
        self.project = project = get_project_by_name(options["project"])
        versions = [resolve_version(project, name) for name in options["models"]] or get_published_versions(
            project
        ).values()
        payload = build_comparison_payload(project, [version.pk for version in versions])
        result = run_job("compare", project, None, **payload.to_json()).result
        return [
            {"id": version.pk, "name": version.name, "metrics": result["metrics"][str(version.pk)]}
            for version in versions
        ]

    def print_result(self, result: list[dict[str, Any]]) -> None:
        rows = build_overall_rows([version["metrics"] for version in result], self.project.scheme)
        self.print_table(
            ("Metric", *(version["name"] for version in result)), ((title, *cells) for title, cells in rows)
        )
