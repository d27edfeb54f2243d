"""Charts of a training run's progress and of a version's precision-recall and ROC curves."""

from annotations.jobs.models import Job
from annotations.metrics import Metrics
from annotations.model_specs import METRIC_TITLES
from annotations.schemes import Scheme
from annotations.web.charts import Chart, Line

TRAINING_TITLES = {"loss": "Loss"} | {key: f"Training photos: {title}" for key, title in METRIC_TITLES.items()}
CURVE_TITLES = {
    "mask_pr": ("Mask precision, at IoU 0.5", "Recall"),
    "box_pr": ("Box precision, at IoU 0.5", "Recall"),
    "roc": ("ROC: true positive rate", "False positive rate"),
    "pr": ("Precision", "Recall"),
}


def build_training_charts(job: Job | None) -> list[Chart]:
    charts = []
    for key, title in TRAINING_TITLES.items():
        if points := [(100 * point["trained"], point[key]) for point in (job.curve if job else ()) if key in point]:
            charts.append(Chart(title, "Training done (%)", [Line("", points)], x_max=100))
    return charts


def build_curve_charts(metrics: Metrics, scheme: Scheme) -> list[Chart]:
    charts = []
    for key, (title, x_label) in CURVE_TITLES.items():
        lines = [
            Line(label.name, [(index / (len(values) - 1), value) for index, value in enumerate(values)], label.color)
            for label in scheme.labels
            if (values := metrics.get("curves", {}).get(key, {}).get(label.name.lower()))
        ]
        if lines:
            charts.append(Chart(title, x_label, lines))
    return charts
