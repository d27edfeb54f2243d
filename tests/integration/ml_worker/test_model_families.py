"""Every family learns: it overfits a few synthetic photos in its own process, then pre-fills and explains."""

import shutil
from dataclasses import replace

import pytest

from annotations.geometry.regions import compute_disagreement, deserialize_regions
from annotations.learning.registry import get_model_specs
from annotations.learning.versions import publish_version, request_prefill
from annotations.projects.models import Role
from annotations.schemes import CORROSION_TAGS
from annotations.workflows.create_project import create_project
from ml_worker.evaluation.metrics import MetricAccumulator
from ml_worker.evaluation.scores import score_photo
from ml_worker.jobs.image_sources import load_example
from ml_worker.jobs.predictors import load_predictor
from ml_worker.models.environments import create_environment
from tests.support.jobs import import_dataset, run_queued_jobs
from tests.support.synthetic import encode_image, generate_scene, write_files, write_scenes
from tests.support.training import train_version

pytestmark = pytest.mark.slow
RESNET50 = "timm/resnet50.a1_in1k"
SMALL = {"side": 128, "batch": 4, "preset": "cpu"}
REGION_CASES = {
    "yolov8": ("yolov8", "mask_map50", 0.5, SMALL | {"weights": "none", "epochs": 200, "rate": 0.004}),
    "mask-rcnn": (
        "mask-rcnn",
        "mask_map50",
        0.3,
        SMALL | {"weights": RESNET50, "width": 32, "batch": 2, "epochs": 50, "rate": 0.001},
    ),
    "efficientdet": ("efficientdet", "box_map50", 0.5, SMALL | {"epochs": 100, "rate": 0.003}),
    "unet": ("unet", "miou", 0.6, SMALL | {"side": 64, "epochs": 120, "rate": 0.002}),
    "unet-binary": (
        "unet",
        "corrosion_iou",
        0.6,
        {"preset": "paper", "side": 64, "batch": 4, "epochs": 40, "rate": 0.001},
    ),
    "cam-k-od": ("cam-k-od", "corrosion_iou", 0.35, {"preset": "paper", "batch": 8, "epochs": 2}),
}


def compute_training_metric(version, metric):
    predictor = load_predictor(version)
    scheme = version.project.scheme
    examples = [
        load_example(item.approved_annotation)
        for item in version.project.items.filter(photo__split="train", state="approved")
    ]
    scores = [score_photo(example, predictor.predict(example.image_source), scheme) for example in examples]
    return MetricAccumulator(scores, scheme).compute_metric(metric)


@pytest.mark.parametrize("name", REGION_CASES)
def test_region_family_overfits(project, tmp_path, name):
    family, metric, min_value, settings = REGION_CASES[name]
    if get_model_specs()[family].conda_packages:
        if not any(map(shutil.which, ("micromamba", "mamba", "conda"))):
            pytest.skip("needs micromamba or conda")
        create_environment(get_model_specs()[family], cuda=False)
    write_scenes(tmp_path / "train", range(4))
    write_scenes(tmp_path / "val", [100])
    import_dataset(project, write_scenes(tmp_path, [200], labelled=False), labels="approved")
    version = publish_version(train_version(project, family, **settings), None, "For the test.")
    assert compute_training_metric(version, metric) > min_value
    assert (version.metrics["photos"], version.results.count()) == (1, 1)
    assert version.job.curve[-1]["loss"] < version.job.curve[0]["loss"]
    project.prefill_family = family
    project.save()
    request_prefill(project)
    run_queued_jobs("prefill")
    item = project.items.get(photo__name="200.jpg")
    assert (item.proposal.version, 0 < item.uncertainty < 1) == (version, True)
    truth = deserialize_regions({"label": grade, "polygons": [[points]]} for grade, points in generate_scene(200)[1])
    predicted = deserialize_regions(item.proposal.regions)
    assert (
        compute_disagreement(*([replace(region, label=1) for region in regions] for regions in (truth, predicted)))
        < 0.9
    )
    assert {region.get("box", False) for region in item.proposal.regions} == {family == "efficientdet"}


@pytest.mark.parametrize(
    "settings",
    [
        {"preset": "paper", "weights": "timm/efficientnet_b0.ra_in1k", "rate": 0.003, "batch": 16, "epochs": 4},
        {"weights": RESNET50, "epochs": 3},
        {"backbone": "small_cnn", "epochs": 10},
    ],
    ids=["efficientnet", "resnet50", "small_cnn"],
)
def test_pixel_classifier_overfits(db, member, tmp_path, settings):
    project = create_project("Tags", CORROSION_TAGS)
    files = {
        f"{name}/{seed}.jpg": encode_image(generate_scene(seed, grades=grades)[0])
        for name, grades in (("rust", (1, 2, 3)), ("clean", ()))
        for seed in range(4)
    }
    import_dataset(project, write_files(tmp_path, files), labels="approved", split="train")
    version = train_version(project, "classifier", side=96, **settings)
    assert compute_training_metric(version, "accuracy") == 1
    viewer = member(Role.VIEWER, of=project)
    url = f"/versions/{version.pk}/explanation/?photo={project.photos.last().pk}"
    viewer.get(url)
    run_queued_jobs("explain")
    assert [stage["title"] for stage in viewer.get(url).context["stages"]] == ["Photo", "Grad-CAM", "Overlay"]
