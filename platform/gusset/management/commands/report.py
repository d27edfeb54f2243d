from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotations.api.serializers.reports import parse_report
from annotations.reports.csv_export import render_report_csv
from annotations.reports.pdf import render_report_pdf
from annotations.reports.report_job import check_not_empty
from gusset.management.base import GussetCommand, add_project_option, get_project_by_name, show_progress_bar


class Command(GussetCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        add_project_option(parser)
        parser.add_argument("--format", choices=("pdf", "csv"), required=True)
        parser.add_argument("--out", dest="output_path", type=Path, metavar="FILE", required=True)
        parser.add_argument("--structure", default="")
        parser.add_argument("--inspection", metavar="YYYY-MM-DD")
        parser.add_argument("--unreviewed", action="store_true", help="also what no engineer has approved, marked so")

    def run(self, **options: Any) -> dict[str, Any]:
        report = parse_report(get_project_by_name(options["project"]), options)
        check_not_empty(report)
        output_path = options["output_path"]
        output_path.parent.mkdir(parents=True, exist_ok=True)
        with show_progress_bar() as report_progress:
            is_pdf = options["format"] == "pdf"
            output_path.write_bytes(render_report_pdf(report, report_progress) if is_pdf else render_report_csv(report))
        summary = report.summary
        return {
            "out": str(output_path),
            "photos": summary.photo_count,
            "unreviewed": summary.unreviewed_count,
            "left_out": summary.omitted_count,
            "summary": str(summary),
        }

    def print_result(self, result: dict[str, Any]) -> None:
        self.stdout.write(f"Wrote {result['out']}. {result['summary']}")
