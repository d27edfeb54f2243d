"""The chart of val metrics against the size of the training set."""

from collections import defaultdict

from annotations.projects.models import Project
from annotations.web.charts import Chart, Line, Point

MAX_PLOTTED_VERSIONS = 60


def build_learning_curve(project: Project) -> Chart | None:
    """Plot one line per family. Pretrained versions are excluded, because they were scored on other photos."""
    points_by_name: dict[str, list[Point]] = defaultdict(list)
    for version in project.versions.exclude(number=0).defer("test_metrics")[:MAX_PLOTTED_VERSIONS]:
        if (metric := version.primary_metric)["value"] is not None:
            points_by_name[f"{version.model_spec.title} ({metric['title']})"].append(
                (version.training_photo_count, metric["value"])
            )
    chart_lines = [Line(name, sorted(points)) for name, points in points_by_name.items()]
    return Chart("On val, for each version", "Approved training photos", chart_lines) if chart_lines else None
