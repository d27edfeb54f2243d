"""The pre-fill job, with the real encoder on synthetic photos."""

from annotations.jobs.runner import run_job_inline
from annotations.labelling.models import WorkItem
from annotations.labelling.queue import list_queue
from annotations.labelling.selectors import (
    get_current_proposals,
    get_items_to_prefill,
    get_items_to_score,
    get_prefill_status,
)
from annotations.learning.versions import get_published_versions, publish_version
from annotations.projects.models import Role
from ml_worker.features import extraction
from ml_worker.features.encoding import BASE_ENCODER
from ml_worker.jobs.image_sources import StoredImageSource
from tests.support.factories import ModelVersionFactory
from tests.support.jobs import import_dataset, run_queued_jobs
from tests.support.synthetic import write_scenes


def test_prefill_stores_proposals_of_both_families(project, photos, member):
    member(Role.OWNER).patch(f"/api/v1/projects/{project.pk}/", {"queue_order": "uncertainty"})
    run_queued_jobs("prefill")
    segmenter, cam = get_current_proposals(photos[0])
    assert (segmenter.version.family, cam.version.family, bool(cam.heat_map)) == ("segmenter", "cam-k-od", True)
    assert all(
        region["label"] in (1, 2, 3)
        for photo in photos
        for proposal in get_current_proposals(photo)
        for region in proposal.regions
    )
    by_uncertainty = list(WorkItem.objects.order_by("-uncertainty").values_list("pk", flat=True))
    assert [entry["id"] for entry in list_queue(project, None)] == by_uncertainty
    assert len(StoredImageSource(photos[0]).get_encoded_features(BASE_ENCODER)) < 400_000
    assert member(Role.VIEWER).get(f"/api/v1/photos/{photos[0].pk}/click-maps/").status_code == 200


def test_missing_backbone_is_reported(project, member, tmp_path, monkeypatch):
    monkeypatch.setenv("GUSSET_BACKBONE", str(tmp_path))
    extraction.load_engine.cache_clear()
    import_dataset(project, write_scenes(tmp_path, [999], labelled=False))
    run_queued_jobs("prefill")
    assert "lacks model.safetensors" in get_prefill_status(project, 1).explanation
    (workspace,) = member(Role.ANNOTATOR).post(f"/api/v1/projects/{project.pk}/queue/next/").data["workspaces"]
    assert (workspace["proposals"], "GUSSET_BACKBONE" in workspace["no_prefill"]) == ([], True)


def test_rescoring_uses_only_stored_features(project, photos, monkeypatch):
    run_queued_jobs("prefill")
    current = get_published_versions(project)["segmenter"]
    copy = ModelVersionFactory(
        project=project, family="segmenter", settings=current.settings, weights_sha256=current.weights_sha256
    )
    publish_version(copy, None, "For the test.")
    assert get_items_to_score(project).count() == len(photos)
    monkeypatch.setattr(extraction, "load_engine", None)
    run_job_inline("prefill", project, {"unseen_only": True}, None, lambda *_: None)
    assert get_items_to_score(project).count() == 0
    assert get_items_to_prefill(project).count() == len(photos)
