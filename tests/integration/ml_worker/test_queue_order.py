import pytest
from PIL import ImageEnhance, ImageFilter

from annotations.projects.models import Role
from tests.support.jobs import import_dataset, run_queued_jobs
from tests.support.synthetic import encode_image, generate_scene, write_files


def import_images(project, directory, images):
    files = {name: encode_image(image, quality=92) for name, image in images.items()}
    import_dataset(project, write_files(directory, files), split="train")


def test_duplicates_then_low_quality_photos_rank_last(project, member, tmp_path):
    scene = generate_scene(1)[0]
    images = {
        **{f"burst-{offset}.jpg": scene.crop((offset, 0, 636 + offset, 480)) for offset in range(3)},
        "other.jpg": generate_scene(2, grades=(3,))[0],
        "a-blurred.jpg": generate_scene(3)[0].filter(ImageFilter.GaussianBlur(5)),
        "a-dark.jpg": ImageEnhance.Brightness(generate_scene(4)[0]).enhance(0.15),
    }
    import_images(project, tmp_path, images)
    run_queued_jobs("prefill")
    client = member(Role.OWNER)
    queue = client.get(f"/api/v1/projects/{project.pk}/queue/").data
    assert sorted(entry["name"][:5] for entry in queue[:2]) == ["burst", "other"]
    assert all(entry["reason"].startswith("Nearly the same as burst") for entry in queue[2:4])
    assert sorted(entry["reason"].split(",")[0] for entry in queue[4:]) == ["It looks blurred", "It looks dark"]
    assert queue[0]["reason"] in client.get(f"/projects/{project.pk}/queue/").text


@pytest.mark.parametrize(("queue_order", "field"), [("files", "pk"), ("random", "random_key")])
def test_queue_order_setting_applies(project, member, tmp_path, queue_order, field):
    import_images(project, tmp_path, {f"{seed}.jpg": generate_scene(seed)[0] for seed in range(6)})
    client = member(Role.OWNER)
    url = f"/api/v1/projects/{project.pk}/"
    client.patch(url, {"queue_order": queue_order})
    expected_ids = list(project.items.order_by(field).values_list("pk", flat=True))
    assert [entry["id"] for entry in client.get(f"{url}queue/").data] == expected_ids
    assert client.post(f"{url}queue/next/").data["workspaces"][0]["photo"]["id"] == expected_ids[0]
