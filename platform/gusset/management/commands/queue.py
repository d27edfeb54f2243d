from argparse import ArgumentParser
from typing import Any

from annotations.labelling.queue import QueueEntry, list_queue
from annotations.labelling.selectors import get_items_to_prefill, get_items_to_score
from annotations.projects.models import Project
from gusset.management.base import GussetCommand, add_limit_option, add_project_option, get_project_by_name, run_job


def _has_queued_prefill(project: Project) -> bool:
    """Such as for a new ranking, after its order was changed with no worker running."""
    return project.jobs.filter(kind="prefill", state="queued").exists()


class Command(GussetCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        add_project_option(parser)
        add_limit_option(parser)

    def run(self, **options: Any) -> list[QueueEntry]:
        project = get_project_by_name(options["project"])
        if (
            get_items_to_prefill(project, unseen_only=True).exists()
            or get_items_to_score(project).exists()
            or _has_queued_prefill(project)
        ):
            run_job("prefill", project, unseen_only=True)
        return list_queue(project, options["limit"])

    def print_result(self, result: list[QueueEntry]) -> None:
        if not result:
            self.stdout.write("No photo is waiting to be labelled.")
            return
        self.print_table(
            ("Photo", "Score", "Why"), ((row["name"], f"{row['score']:.3f}", row["reason"]) for row in result)
        )
