"""Training, evaluation and publishing, with the real encoder on synthetic photos."""

import pytest

from annotations.geometry.masks import rasterize_regions
from annotations.geometry.regions import deserialize_regions
from annotations.labelling.models import Annotation, Draft, Proposal
from annotations.labelling.selectors import (
    get_current_proposals,
)
from annotations.learning.versions import get_published_versions, publish_version, set_pinned
from annotations.projects.models import Role
from annotations.schemes import CORROSION_TAGS, create_custom_scheme
from annotations.workflows.create_project import create_project
from ml_worker.jobs.image_sources import StoredImageSource
from ml_worker.jobs.predictors import load_predictor
from tests.support.jobs import import_dataset, run_queued_jobs
from tests.support.synthetic import encode_image, generate_scene, write_files, write_scenes
from tests.support.training import PERMUTED_NAMES, TRAIN_SEEDS, VAL_SEEDS, import_labeled_scenes, train_version


def publish_untrained_version(project):
    return publish_version(train_version(project, epochs=1, rate=0, weights="none", members=1), None, "For the test.")


@pytest.mark.slow
def test_better_version_is_published(project, member, tmp_path):
    import_labeled_scenes(project, tmp_path / "labeled")
    import_dataset(project, write_scenes(tmp_path / "new", [200], labelled=False))
    untrained = publish_untrained_version(project)
    photo = project.photos.get(name="200.jpg")
    Draft.objects.create(photo=photo, author=member(Role.ANNOTATOR).user, document={"regions": []})

    version = train_version(project, epochs=8, weights="none")

    assert get_published_versions(project)["segmenter"] == version, version.reason
    assert version.metrics["miou"] > 0.8 > untrained.metrics["miou"]
    assert version.metrics["photos"] == len(VAL_SEEDS)
    run_queued_jobs("prefill")
    assert get_current_proposals(photo)[0].version == version
    assert Draft.objects.get().document == {"regions": []}


@pytest.mark.slow
def test_pinned_version_is_not_replaced(project, tmp_path):
    import_labeled_scenes(project, tmp_path)
    set_pinned(publish_untrained_version(project), True, None)
    version = train_version(project, epochs=8, weights="none", members=1)
    assert version.stage == "candidate"
    assert version.reason.endswith("Segmenter v1 is pinned.")


@pytest.mark.slow
def test_version_trained_on_wrong_labels_is_not_published(project, tmp_path):
    import_labeled_scenes(project, tmp_path, names=PERMUTED_NAMES)
    version = train_version(project, epochs=8)
    assert version.stage == "candidate"
    assert version.reason.startswith("No better")


@pytest.mark.slow
def test_untrained_first_version_is_not_published(db, tmp_path):
    project = create_project("Custom", create_custom_scheme("regions", ["Fair", "Poor", "Severe"]))
    import_labeled_scenes(project, tmp_path, VAL_SEEDS[:3])
    version = train_version(project, epochs=1, rate=0, members=1)
    assert version.stage == "candidate"
    assert version.reason.startswith("No better than a constant")


@pytest.mark.slow
def test_decision_uses_only_independent_held_out_photos(project, tmp_path):
    import_labeled_scenes(project, tmp_path / "labeled", VAL_SEEDS[:6])
    write_scenes(tmp_path / "duplicate", [0])
    write_files(tmp_path / "duplicate", {"0.jpg": encode_image(generate_scene(0)[0], quality=60)})
    import_dataset(project, tmp_path / "duplicate", labels="approved", split="val")
    for name, version in {"100.jpg": get_published_versions(project)["cam-k-od"], "101.jpg": None}.items():
        proposal = Proposal.objects.create(photo=project.photos.get(name=name), version=version)
        Annotation.objects.filter(photo=proposal.photo).update(proposal=proposal, unchanged=True)

    version = train_version(project, "cam-k-od", epochs=4)

    assert version.snapshot.counts["val"] == 7
    assert version.metrics["photos"] == 6  # Without the near-duplicate of a training photo.
    assert version.metrics["accepted_unchanged"] == 1
    assert "20 are needed, and val has 5" in version.reason
    assert version.metrics["corrosion_iou"] > 0.6


@pytest.mark.slow
def test_cam_k_od_without_grader_leaves_regions_ungraded(db, tmp_path):
    project = create_project("Custom", create_custom_scheme("regions", ["Fair", "Poor", "Severe"]))
    import_labeled_scenes(project, tmp_path, VAL_SEEDS[:1])
    version = train_version(project, "cam-k-od", epochs=3)
    regions = load_predictor(version).predict(StoredImageSource(project.photos.first())).regions
    assert version.stage == "published"
    assert {region.label for region in regions} == {0}


@pytest.mark.slow
@pytest.mark.parametrize("family", ["cam-k-od", "classifier"])
def test_family_learns_from_tags(db, tmp_path, family):
    project = create_project("Tags", CORROSION_TAGS)
    files = {}
    for split, seeds in {"train": TRAIN_SEEDS[:8], "val": VAL_SEEDS[:4]}.items():
        for seed in seeds:
            files[f"{split}/rust/{seed}.jpg"] = encode_image(generate_scene(seed)[0], quality=90)
            files[f"{split}/clean/{seed}c.jpg"] = encode_image(generate_scene(seed + 500, grades=())[0])
    import_dataset(project, write_files(tmp_path, files), labels="approved")
    version = train_version(project, family, epochs=6, weights="none")
    assert version.metrics["accuracy"] == 1
    if family == "cam-k-od":
        heatmap = load_predictor(version).predict(StoredImageSource(project.photos.get(name="100.jpg"))).heatmap
        regions = deserialize_regions({"label": 1, "polygons": [[points]]} for _, points in generate_scene(100)[1])
        is_rust = rasterize_regions(regions, (640, 480), heatmap.shape) > 0
        assert heatmap[is_rust].mean() > heatmap[~is_rust].mean() + 0.1


@pytest.mark.slow
def test_audit_ranks_wrong_labels_first(project, member, tmp_path):
    write_scenes(tmp_path, range(3, 24))
    import_dataset(project, write_scenes(tmp_path, range(3), names=PERMUTED_NAMES), labels="approved", split="train")
    engineer = member(Role.ENGINEER)
    engineer.post(f"/projects/{project.pk}/label-audit/")
    run_queued_jobs("audit")
    issues = engineer.get(f"/api/v1/projects/{project.pk}/suspects/").data["results"]
    assert len(issues) == 24
    assert {issue["name"] for issue in issues[:3]} == {"0.jpg", "1.jpg", "2.jpg"}
    page = engineer.get(f"/projects/{project.pk}/label-audit/").text
    assert issues[0]["reason"] in page
    assert "The model</span>" in page
