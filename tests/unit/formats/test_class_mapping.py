import pytest

from annotations.exceptions import GussetError
from annotations.schemes import STEEL_CORROSION, UnknownClassesError
from tests.support.label_files import (
    COCO_SQUARE,
    LABEL_STUDIO_POINTS,
    OTHER_PHOTO,
    PHOTO,
    SIZE,
    SQUARE,
    build_coco_document,
    build_cvat_document,
    build_cvat_polygon,
    build_label_studio_export,
    build_labelme_square,
    build_square_regions,
    read_dataset,
)
from tests.support.synthetic import build_labelme_document


def build_graded_files(label, attribute, values):
    polygons = [build_cvat_polygon(label, **{attribute: value}) for value in values]
    document = build_cvat_document(dict(zip(("a.jpg", "b.jpg"), polygons, strict=True)))
    return {"a.jpg": PHOTO, "b.jpg": OTHER_PHOTO, "annotations.xml": document}


def get_labels(contents):
    return [region.label for photo in contents.photos.values() for region in photo.regions]


@pytest.mark.parametrize(
    ("name", "expected_label"),
    [
        *[(name, 1) for name in ("2_Fair_Steel_Corrosion", "fair", " FAIR ", "CS2", "FairCorrosion")],
        *[("CS-3", 2), ("cs 4", 3), ("Severe (CS4)", 3), ("1_Good", 0), ("_background_", 0)],
        *[(name, None) for name in ("not severe", "fair-poor", "2", "corrosion", "fairing", "CS22", "")],
    ],
)
def test_class_matches_by_name(name, expected_label):
    assert STEEL_CORROSION.match(name) == expected_label


def test_unknown_class_raises(tmp_path):
    with pytest.raises(UnknownClassesError, match='"rust"'):
        read_dataset(tmp_path, {"a.jpg": PHOTO, "a.json": build_labelme_square("a.jpg", "rust")})


def test_mapping_to_unknown_label_raises(tmp_path):
    with pytest.raises(GussetError, match='"Awful" is not a label'):
        read_dataset(tmp_path, {"a.jpg": PHOTO, "a.json": build_labelme_square("a.jpg", "x")}, mapping={"x": "Awful"})


def test_mapping_renames_or_drops_classes(tmp_path):
    document = build_labelme_document("a.jpg", SIZE, [("rust", SQUARE), ("ruler", [[0, 0], [9, 0], [0, 9]])])
    contents = read_dataset(tmp_path, {"a.jpg": PHOTO, "a.json": document}, mapping={"rust": "poor", "ruler": "none"})
    assert contents.get_regions("a.jpg") == build_square_regions(2)


@pytest.mark.parametrize(
    "document",
    [
        build_coco_document([{**COCO_SQUARE, "attributes": {"cs": "CS4"}}], [{"id": 7, "name": "Corrosion"}]),
        build_labelme_document("a.jpg", SIZE, [{"label": "corrosion", "points": SQUARE, "flags": {"Severe": True}}]),
        build_label_studio_export(
            "a.jpg",
            ("r", "polygonlabels", {"points": LABEL_STUDIO_POINTS, "polygonlabels": ["corrosion"]}),
            ("r", "choices", {"points": LABEL_STUDIO_POINTS, "choices": ["Severe"]}),
        ),
    ],
    ids=["coco", "labelme", "label-studio"],
)
def test_grade_is_read_from_attribute(tmp_path, document):
    assert read_dataset(tmp_path, {"a.jpg": PHOTO, "a.json": document}).get_regions("a.jpg") == build_square_regions(3)


def test_mapping_class_name_keeps_grades_apart(tmp_path):
    files = build_graded_files("rust", "grade", ["Severe", "Poor"])
    assert get_labels(read_dataset(tmp_path, files, mapping={"rust": "Fair"})) == [3, 2]


@pytest.mark.parametrize(
    ("label", "attribute", "values"),
    [("corrosion", "severity", ["3", "1"]), ("spall", "grade", ["Poor", "Fair"]), ("Fair", "was", ["Poor", "Severe"])],
)
def test_doubtful_attribute_is_asked_about(tmp_path, label, attribute, values):
    with pytest.raises(UnknownClassesError) as error:
        read_dataset(tmp_path, build_graded_files(label, attribute, values))
    assert error.value.names == sorted(f"{label} [{attribute}: {value}]" for value in values)


@pytest.mark.parametrize(
    "mapping",
    [{"heavy": "Severe", "light": "Fair"}, {"corrosion [rust: heavy]": "Severe", "corrosion [rust: light]": "Fair"}],
)
def test_attribute_values_can_be_mapped(tmp_path, mapping):
    files = build_graded_files("corrosion", "rust", ["heavy", "light"])
    assert get_labels(read_dataset(tmp_path, files, mapping=mapping)) == [3, 1]


def test_unused_attribute_is_named(tmp_path):
    contents = read_dataset(tmp_path, build_graded_files("Poor", "face", ["north", "south"]))
    assert get_labels(contents) == [2, 2]
    assert '"face"' in contents.notes["annotations.xml"]
