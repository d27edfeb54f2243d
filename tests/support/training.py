from annotations.workflows.training import request_training
from tests.support.jobs import import_dataset, run_queued_jobs
from tests.support.synthetic import write_scenes

TRAIN_SEEDS = range(16)
VAL_SEEDS = range(100, 120)
PERMUTED_NAMES = {1: "Severe", 2: "Fair", 3: "Poor"}


def import_labeled_scenes(project, directory, val_seeds=VAL_SEEDS, **train_options):
    write_scenes(directory / "train", TRAIN_SEEDS, **train_options)
    write_scenes(directory / "val", val_seeds)
    import_dataset(project, directory, labels="approved")


def train_version(project, family=None, **settings):
    job = request_training(project, family, settings, None)
    run_queued_jobs("train")
    job.refresh_from_db()
    assert job.state == "done", job.error
    return job.version
