import pytest

from annotations.projects.models import Role
from tests.support.factories import PhotoFactory, QuantityFactory
from tests.support.forms import post_form
from tests.support.photos import apply_bulk_action, undo_bulk_action, upload_metadata_csv

INSPECTION = {"structure": "B1", "inspection": "2024-05-12"}
VALUES = {"unit": "ft", "total": 100, "cs1": 60, "cs2": 30, "cs3": 8, "cs4": 2}
EMPTY_AMOUNTS = dict.fromkeys(("total", "cs1", "cs2", "cs3", "cs4"), "")


@pytest.fixture
def engineer(member):
    return member(Role.ENGINEER, "engineer")


@pytest.fixture
def photos(project):
    """Two photos of element 107 and one of 162. Elements 107 and 515 have quantities."""
    for element in ("107", "515"):
        QuantityFactory(project=project, element=element, **INSPECTION)
    elements = {"a": "107", "b": "107", "c": "162"}
    return [PhotoFactory(project=project, name=name, element=elements[name], **INSPECTION) for name in elements]


@pytest.fixture
def submit_rows(project, photos, engineer):
    """Loads the page, and returns a function that submits it with edits by row index. Row 3 is "Another element"."""
    url = f"/projects/{project.pk}/reports/quantities/?structure=B1&inspection=2024-05-12"
    formset = engineer.get(url).context["formset"]
    fields = [field for form in (formset.management_form, *formset) for field in form]
    data = {field.html_name: "" if field.value() is None else field.value() for field in fields}

    def submit(edits):
        edited = {f"form-{index}-{name}": value for index, row in edits.items() for name, value in row.items()}
        return post_form(engineer, url, data | edited)

    return submit


def get_keys(project):
    return [f"{quantity.structure} {quantity.inspection} {quantity.element}" for quantity in project.quantities.all()]


def get_cs1(project):
    return dict(project.quantities.values_list("element", "cs1"))


def put_quantity(client, project, **values):
    body = INSPECTION | {"element": "107"} | VALUES | values
    return client.put(f"/api/v1/projects/{project.pk}/quantities/", body)


@pytest.mark.parametrize(("values", "cause"), [({"cs4": 3}, "up to 101, not to 100"), ({"cs4": 1.5}, "integer")])
def test_api_rejects_invalid_amounts(project, engineer, values, cause):
    assert cause in put_quantity(engineer, project, **values).data["detail"]


def test_api_replaces_quantity(project, engineer):
    put_quantity(engineer, project)
    put_quantity(engineer, project, cs1=50, cs2=40)
    quantities = engineer.get(f"/api/v1/projects/{project.pk}/quantities/").data
    assert [(quantity["cs1"], quantity["entered_by"]) for quantity in quantities] == [(50, "engineer")]


def test_page_saves_edited_rows(project, submit_rows):
    submit_rows({0: VALUES, 2: EMPTY_AMOUNTS, 3: {"element": "pier", "total": 4, "cs1": 4}})
    assert get_cs1(project) == {"107": 60, "pier": 4}


def test_invalid_row_saves_nothing(project, submit_rows):
    response = submit_rows({0: VALUES | {"total": 99}, 3: {"element": "pier", **VALUES}})
    assert "add up to 100, not to 99" in response.text
    assert 'value="pier"' in response.text
    assert get_cs1(project) == {"107": 100, "515": 100}


@pytest.mark.parametrize("values", [VALUES, EMPTY_AMOUNTS])
def test_another_element_never_overwrites(project, submit_rows, values):
    assert "Nothing was saved" in submit_rows({3: {"element": " 107", **values}}).text
    assert get_cs1(project) == {"107": 100, "515": 100}


def test_unedited_row_keeps_colleagues_entry(project, engineer, submit_rows):
    put_quantity(engineer, project)
    submit_rows({1: VALUES})
    assert get_cs1(project) == {"107": 60, "162": 60, "515": 100}


def test_edited_row_conflicts_with_colleagues_entry(project, engineer, submit_rows):
    put_quantity(engineer, project)
    assert "became 100 ft (60, 30, 8, 2)" in submit_rows({0: {"total": 5, "cs1": 5}}).text
    assert get_cs1(project)["107"] == 60


@pytest.mark.parametrize("route", ["bulk", "csv", "patch"])
@pytest.mark.parametrize(
    ("field", "value", "expected_prefix"),
    [("inspection", "2024-05-21", "B1 2024-05-21"), ("structure", "B7", "B7 2024-05-12")],
)
def test_quantities_follow_corrected_inspection(project, photos, engineer, route, field, value, expected_prefix):
    if route == "bulk":
        apply_bulk_action(engineer, project, "tag", photos, **{field: value})
    elif route == "csv":
        upload_metadata_csv(engineer, project, f"photo,{field}\n" + "".join(f"{name},{value}\n" for name in "abc"))
    else:
        for photo in photos:
            assert engineer.patch(f"/api/v1/photos/{photo.pk}/", {field: value}).data[field] == value
    assert get_keys(project) == [f"{expected_prefix} 107", f"{expected_prefix} 515"]


def test_quantity_follows_renamed_element(project, photos, engineer):
    apply_bulk_action(engineer, project, "tag", photos[:2], element="107 girder")
    assert get_keys(project) == ["B1 2024-05-12 107 girder", "B1 2024-05-12 515"]


def test_quantity_stays_with_remaining_photos(project, photos, engineer):
    apply_bulk_action(engineer, project, "tag", photos[:1], inspection="2024-05-21")
    assert get_keys(project) == ["B1 2024-05-12 107", "B1 2024-05-12 515"]


def test_move_onto_other_quantity_is_rejected(project, photos, engineer):
    QuantityFactory(project=project, inspection="2024-05-21")
    assert "has quantities" in apply_bulk_action(engineer, project, "tag", photos, inspection="2024-05-21")["detail"]
    assert project.photos.filter(**INSPECTION).count() == 3


def test_split_that_strands_quantity_is_rejected(project, photos, engineer):
    content = "photo,structure\na,B2\nb,B2\nc,B3\n"
    assert "B1 · 2024-05-12 · 515 has quantities" in upload_metadata_csv(engineer, project, content)["detail"]


def test_quantities_follow_swapped_elements(project, photos, engineer):
    put_quantity(engineer, project, element="162")
    upload_metadata_csv(engineer, project, "photo,element\na,162\nb,162\nc,107\n")
    assert get_cs1(project) == {"107": 60, "162": 100, "515": 100}


def test_undo_moves_quantities_back(project, photos, engineer):
    PhotoFactory(project=project, structure="B1", inspection="2024-05-21", element="107")
    undo_bulk_action(engineer, apply_bulk_action(engineer, project, "tag", photos, inspection="2024-05-21"))
    assert get_keys(project) == ["B1 2024-05-12 107", "B1 2024-05-12 515"]


def test_inspection_without_photos_is_selectable(project, engineer):
    QuantityFactory(project=project, **INSPECTION)
    page = engineer.get(f"/projects/{project.pk}/reports/?structure=B1&inspection=2024-05-12").text
    assert "Enter quantities" in page
