"""The comparison, version, explanation and training pages, and the model card."""

import re

import pytest

from annotations.jobs.models import Job
from annotations.learning.versions import get_published_versions
from annotations.projects.models import Role
from tests.support.factories import PhotoFactory
from tests.support.jobs import import_dataset, run_queued_jobs
from tests.support.synthetic import write_scenes


@pytest.fixture
def engineer(project, member, tmp_path):
    write_scenes(tmp_path / "train", [0])
    write_scenes(tmp_path / "val", [100, 101])
    import_dataset(project, tmp_path, labels="approved")
    return member(Role.ENGINEER)


@pytest.fixture
def version(project):
    return get_published_versions(project)["segmenter"]


def test_comparison_lists_worst_photos_first(project, engineer, version):
    version_ids = list(project.versions.values_list("pk", flat=True))
    url = engineer.post(f"/projects/{project.pk}/compare/", {"version": version_ids}, "multipart").url
    assert "data-live" in engineer.get(url).text
    run_queued_jobs("compare")
    results = engineer.get(f"/api/v1/versions/{version.pk}/results/").data["results"]
    results.sort(key=lambda result: result["quality"])
    page = engineer.get(f"{url}?by={version.pk}").text
    assert re.findall(r'href="/photos/(\d+)/"', page) == [str(result["photo"]) for result in results]
    assert len(re.findall(r'class="name">\s*(Approved|Segmenter starter|CAM-K-OD starter)\s*<', page)) == 6
    assert "Seconds per photo" in page


def test_comparison_rejects_unknown_version(project, engineer, version):
    response = engineer.post(f"/api/v1/projects/{project.pk}/comparisons/", {"versions": [version.pk, 99999]})
    assert response.status_code == 400


def test_version_page_shows_metrics(engineer, version):
    page = engineer.get(f"/versions/{version.pk}/").text
    low, high = version.metrics["intervals"]["miou"]
    background_row = version.metrics["confusion"][0]
    assert f"{version.metrics['miou']:.3f}" in page
    assert re.search(rf"{low:.2f}\s*–\s*{high:.2f}", page)
    assert f"{background_row[0] / sum(background_row):.0%}" in page
    assert page.count('class="chart"') == 2


def test_model_card_shows_intervals(engineer, version):
    low, high = version.metrics["intervals"]["miou"]
    card = engineer.get(f"/api/v1/versions/{version.pk}/card/").text
    assert f"| mIoU | {version.metrics['miou']:.3f} ({low:.3f}–{high:.3f}) |" in card


def test_model_card_is_escaped_as_markdown(project, engineer, version):
    project.name = "O'Neil <b>|*"
    project.save()
    card = engineer.get(f"/api/v1/versions/{version.pk}/card/").text
    assert r"O'Neil \<b\>\|\*" in card
    assert not re.search(r"&#?\w+;", card)


def test_models_page_warns_of_structure_in_both_splits(project, member):
    for split in ("train", "val"):
        PhotoFactory(project=project, structure="Bridge 12", split=split)
    assert "Bridge 12" in member(Role.VIEWER).get(f"/projects/{project.pk}/models/").text


def test_explanation_shows_every_stage(project, engineer):
    version = get_published_versions(project)["cam-k-od"]
    url = f"/versions/{version.pk}/explanation/?photo={project.photos.get(name='101.jpg').pk}"
    for _ in range(2):
        assert "Waiting for a worker" in engineer.get(url).text
    run_queued_jobs("explain")
    page = engineer.get(url).text
    assert len(set(re.findall(r'src="(data:image[^"]+)"', page))) == 7
    assert re.search(r"The elbow is at [2-9] clusters", page)
    assert "Predicted boxes" in page
    assert "Approved boxes" in page
    assert Job.objects.filter(kind="explain").count() == 1


def test_training_form_sends_only_selected_family(project, engineer):
    form = {"family": "unet", "unet-preset": "paper", "unet-epochs": "2", "unet-side": "", "yolov8-size": "x"}
    engineer.post(f"/projects/{project.pk}/train/", form, "multipart")
    assert Job.objects.get(kind="train").payload == {"family": "unet", "settings": {"preset": "paper", "epochs": 2}}


def test_conflicting_training_request_is_rejected(project, engineer):
    url = f"/api/v1/projects/{project.pk}/trainings/"
    engineer.post(url, {"family": "unet", "settings": {"epochs": 2}})
    assert "already waiting" in engineer.post(url, {"family": "unet"}).data["detail"]


def test_schedule_change_is_logged(project, member):
    form = {"retrain_after": 5, "retrain_families": ["segmenter"]}
    member(Role.OWNER).post(f"/projects/{project.pk}/models/", form, "multipart")
    project.refresh_from_db()
    assert project.retrain_after == 5
    assert project.events.filter(action="settings").count() == 1
