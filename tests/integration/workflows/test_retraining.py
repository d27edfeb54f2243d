from datetime import time, timedelta

import pytest
from django.utils import timezone

from annotations.exceptions import GussetError
from annotations.jobs.models import Job
from annotations.workflows.retraining import is_training_due, start_due_trainings
from annotations.workflows.training import request_training
from tests.support.jobs import import_dataset
from tests.support.synthetic import write_scenes


@pytest.fixture
def approve_photo(project, tmp_path):
    seeds = iter(range(100))

    def import_next_scene():
        seed = next(seeds)
        import_dataset(project, write_scenes(tmp_path / str(seed), [seed]), labels="approved", split="train")

    return import_next_scene


def count_training_jobs():
    start_due_trainings()
    return Job.objects.filter(kind="train").count()


def test_training_starts_once_after_enough_approvals(project, approve_photo):
    project.retrain_after = 3
    project.save()
    job_counts = []
    for _ in range(4):
        approve_photo()
        job_counts.append(count_training_jobs())
    assert job_counts == [0, 0, 1, 1]


def test_daily_training_needs_a_new_approval(project, approve_photo):
    project.retrain_at = time(2)
    tomorrow = timezone.now() + timedelta(days=1, minutes=1)
    assert not is_training_due(project, "segmenter", tomorrow)
    approve_photo()
    assert not is_training_due(project, "segmenter", timezone.now())
    assert is_training_due(project, "segmenter", tomorrow)


def test_failed_training_is_not_restarted(project, approve_photo):
    project.retrain_after = 1
    project.save()
    approve_photo()
    start_due_trainings()
    Job.objects.filter(kind="train").update(state="failed", started_at=timezone.now())
    assert count_training_jobs() == 1


def test_archived_project_is_not_retrained(project, approve_photo):
    project.retrain_after = 1
    project.archived = True
    project.save()
    approve_photo()
    assert count_training_jobs() == 0


@pytest.mark.parametrize("trigger", [{"retrain_after": 1}, {"retrain_at": time(0)}], ids=["approvals", "time"])
def test_trigger_applies_only_on_selected_days(project, approve_photo, trigger):
    approve_photo()
    now = timezone.now()
    vars(project).update(trigger, retrain_days=[(timezone.localdate(now).weekday() + 3) % 7])
    due_days = [day for day in range(7) if is_training_due(project, "segmenter", now + timedelta(days=day))]
    assert due_days == [3]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"epoch": 1}, "no setting"),
        ({"epochs": "x"}, "whole number"),
        ({"epochs": 0}, "between"),
        ({"rate": "nan"}, "between"),
        ({"preset": "paper"}, "one of auto, cpu, gpu"),
        ({"weights": "/etc"}, "no segmenter weights"),
    ],
)
def test_invalid_settings_are_rejected(project, settings, message):
    with pytest.raises(GussetError, match=message):
        request_training(project, None, settings, None)
