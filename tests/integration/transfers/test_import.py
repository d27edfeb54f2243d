import pytest

from annotations.labelling.models import Annotation
from annotations.projects.models import Role
from annotations.transfers import import_job
from annotations.transfers.importer import Importer
from annotations.transfers.payloads import ImportPayload
from tests.support.geometry import generate_random_points
from tests.support.jobs import import_dataset
from tests.support.label_files import OTHER_PHOTO, PHOTO, SIZE, build_labelme_square
from tests.support.media_files import encode_pdf, encode_video, render_frame
from tests.support.synthetic import encode_image, generate_scene, write_files, write_scenes


@pytest.fixture
def import_square(project, tmp_path):
    def import_with_label(label, **options):
        files = {"a.jpg": PHOTO, "a.json": build_labelme_square("a.jpg", label)}
        return import_dataset(project, write_files(tmp_path, files), **options)

    return import_with_label


def get_latest_label(project):
    return project.items.get().latest_annotation.max_severity


def test_import_is_idempotent(project, tmp_path):
    directory = write_scenes(tmp_path, range(3), size=SIZE)
    assert import_dataset(project, directory)["regions"] == 9
    assert import_dataset(project, directory)["repeats"] == 3
    assert project.photos.count() == Annotation.objects.count() == 3


def test_second_import_can_approve(project, import_square):
    import_square("Fair")
    import_square("Fair", labels="approved")
    assert project.items.get().approved_annotation == Annotation.objects.get()


def test_interrupted_import_can_be_completed(project, tmp_path, monkeypatch):
    directory = write_scenes(tmp_path, range(5), size=SIZE)
    add_batch = Importer.add_batch

    def interrupt_second_batch(importer, batch):
        add_batch(importer, batch)
        if importer.counts.new_photos > import_job.BATCH_SIZE:
            raise KeyboardInterrupt

    monkeypatch.setattr(import_job, "BATCH_SIZE", 3)
    monkeypatch.setattr(Importer, "add_batch", interrupt_second_batch)
    with pytest.raises(KeyboardInterrupt):
        import_dataset(project, directory)
    monkeypatch.undo()
    assert import_dataset(project, directory)["photos"] == 2
    assert project.photos.count() == Annotation.objects.count() == 5


def test_import_keeps_edited_labels(project, member, import_square):
    import_square("Fair", labels="approved")
    item = project.items.get()
    data = {"regions": [], "base": item.latest_annotation_id}
    member(Role.OWNER).post(f"/api/v1/photos/{item.pk}/annotations/", data)
    assert "someone has worked" in import_square("Poor", labels="approved")["notices"][0]["message"]
    assert project.items.get().approved_annotation.regions == []


@pytest.mark.parametrize("label_mode", ["review", "approved"])
def test_import_keeps_labels_approved_in_review(project, member, import_square, label_mode):
    import_square("Severe")
    annotation = Annotation.objects.get()
    member(Role.ENGINEER).post(f"/api/v1/annotations/{annotation.pk}/review/", {"verdict": "approved"})
    assert "approved" in import_square("Fair", labels=label_mode)["notices"][0]["message"]
    assert project.items.get().latest_annotation == project.items.get().approved_annotation == annotation


@pytest.mark.parametrize("label_mode", ["review", "approved"])
def test_importing_earlier_files_restores_their_labels(project, import_square, label_mode):
    for name, label_id in (("Severe", 3), ("Fair", 1), ("Severe", 3), ("Severe", 3), ("Fair", 1)):
        import_square(name, labels=label_mode)
        assert get_latest_label(project) == label_id
    assert Annotation.objects.count() == 4


def test_identical_files_are_one_photo(project, tmp_path):
    files = {"a/IMG_1.JPG": PHOTO, "b/IMG_1.JPG": OTHER_PHOTO, "c/copy.jpg": PHOTO}
    result = import_dataset(project, write_files(tmp_path, files))
    assert project.photos.count() == 2
    assert "same photo as a/IMG_1.JPG" in result["notices"][0]["message"]


def test_labeled_copy_labels_unlabeled_photo(project, tmp_path):
    files = {"a/1.jpg": PHOTO, "b/1.jpg": PHOTO, "b/1.json": build_labelme_square("1.jpg")}
    import_dataset(project, write_files(tmp_path, files), labels="approved")
    assert project.items.get().state == "approved"


def test_labels_can_be_imported_as_proposals(project, import_square):
    for _ in range(2):
        import_square("Poor", labels="proposals")
    item = project.items.get()
    assert item.latest_annotation is None
    assert item.proposal == item.photo.proposals.get()
    assert item.proposal.regions[0]["label"] == 2


@pytest.mark.parametrize("is_all_clean", [False, True])
def test_summary_counts_clean_photos(project, tmp_path, is_all_clean):
    other_labels = {"b.txt": ""} if is_all_clean else {"b.json": build_labelme_square("b.jpg")}
    files = {"a.jpg": PHOTO, "a.txt": "", "b.jpg": OTHER_PHOTO, **other_labels}
    result = import_dataset(project, write_files(tmp_path, files))
    assert result["clean"] == 1 + is_all_clean
    assert "as clean" in result["summary"]
    assert ("really clean?" in result["summary"]) == result["all_clean"] == is_all_clean


def test_structures_imported_separately_stay_whole(project, tmp_path):
    for index in range(4):
        write_scenes(tmp_path / f"B{index}" / "2024-05-13", range(3 * index, 3 * index + 3), size=SIZE)
        import_dataset(project, tmp_path / f"B{index}")
    splits = project.photos.values_list("structure", "split").distinct().order_by("structure")
    assert list(splits) == [("B0", "train"), ("B1", "val"), ("B2", "train"), ("B3", "train")]


def test_video_frames_record_their_source(project, tmp_path):
    subtitles = "".join(
        f"00:00:0{n},000 --> 00:00:0{n + 1},000\n[latitude: 3{n}] [longitude: -8{n}]\n" for n in range(2)
    )
    files = {"DJI_1.MP4": encode_video(render_frame(40 * index) for index in range(40)), "DJI_1.SRT": subtitles}
    result = import_dataset(project, write_files(tmp_path, files) / "DJI_1.MP4", frame_interval=1)
    rows = project.photos.order_by("pk").values_list("source_file", "video_time_seconds", "latitude", "split")
    assert list(rows) == [("DJI_1.MP4", 0, 30, "train"), ("DJI_1.MP4", 1, 31, "train")]
    assert result["notices"] == []


def test_video_import_is_idempotent(project, tmp_path):
    write_files(tmp_path, {"a.mp4": encode_video(render_frame(20 * index) for index in range(60))})
    photo_count = import_dataset(project, tmp_path)["photos"]
    assert import_dataset(project, tmp_path)["repeats"] == photo_count == project.photos.count() > 2
    assert project.photos.values("split").distinct().count() == 1


def build_report():
    return encode_pdf([[(72, 500, 200, 150, encode_image(generate_scene(5, (320, 240))[0])), (72, 485, "Bearing 2")]])


def test_pdf_is_imported_beside_encrypted_one(project, tmp_path):
    files = {"locked.pdf": encode_pdf([[]], password="secret"), "report.pdf": build_report()}
    result = import_dataset(project, write_files(tmp_path, files))
    assert list(project.photos.values_list("source_file", "page_number", "caption")) == [("report.pdf", 1, "Bearing 2")]
    assert [notice["file"] for notice in result["notices"]] == ["locked.pdf"]


def test_pdf_in_labeled_dataset_is_skipped(project, tmp_path):
    files = {"guidelines.pdf": build_report(), "train/a.jpg": PHOTO, "train/a.json": build_labelme_square("a.jpg")}
    result = import_dataset(project, write_files(tmp_path, files))
    assert result["photos"] == 1
    assert "import it alone" in result["notices"][0]["message"]


def test_submission_with_too_many_crossings_is_rejected(project, member, import_square):
    import_square("Fair", labels="ignored")
    regions = [{"label": 1, "polygons": [[generate_random_points(2000)]]}]
    response = member(Role.OWNER).post(f"/api/v1/photos/{project.photos.get().pk}/annotations/", {"regions": regions})
    assert response.status_code == 400
    assert "limit of 20,000" in response.data["detail"]


def test_released_payload_is_parsed():
    options = {"labels": "approved", "split": None, "mapping": {"a": "b"}, "folders": "structure"}
    payload = ImportPayload.model_validate({"upload": 3, "options": options, "preview": True})
    assert (payload.upload_id, payload.is_preview, payload.options.path_pattern) == (3, True, "structure")
