from argparse import ArgumentParser
from typing import Any

from annotations.api.serializers.review import LabelIssueSerializer
from annotations.review.label_issues import get_audit_job_key, get_label_issues
from gusset.management.base import GussetCommand, add_limit_option, add_project_option, get_project_by_name, run_job


class Command(GussetCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        add_project_option(parser)
        add_limit_option(parser)

    def run(self, **options: Any) -> Any:
        project = get_project_by_name(options["project"])
        run_job("audit", project, get_audit_job_key(project))
        return LabelIssueSerializer(get_label_issues(project)[: options["limit"]], many=True).data

    def print_result(self, result: list[dict[str, Any]]) -> None:
        self.print_table(
            ("Photo", "Score", "Why"), ((row["name"], f"{row['score']:.3f}", row["reason"]) for row in result)
        )
