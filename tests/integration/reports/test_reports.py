import csv
import io

import pytest

from annotations.projects.models import Role
from annotations.reports.pdf import render_report_pdf
from annotations.reports.report import Report
from annotations.schemes import BUILT_IN_SCHEMES, create_custom_scheme
from annotations.workflows.create_project import create_project
from tests.support.factories import QuantityFactory
from tests.support.jobs import import_dataset, run_queued_jobs
from tests.support.labelling import create_proposal, review_annotation, submit_annotation
from tests.support.pdf import extract_pdf_text, list_pdf_fonts, requires_poppler
from tests.support.synthetic import build_square_region, write_scenes

MARKUP_NAME = "=1+1 <b>é Ж.jpg"
SCHEMES = {
    **BUILT_IN_SCHEMES,
    "custom-regions": create_custom_scheme("regions", ["Spall", "Crack"]),
    "custom-tags": create_custom_scheme("tags", ["Dry", "Wet"]),
}


@pytest.fixture
def engineer(project, member, photos):
    """Photo 0 is approved as Fair, 1 as Severe with an edit waiting, 2 has only a proposal, and 3 has nothing."""
    annotator = member(Role.ANNOTATOR, "annotator")
    engineer = member(Role.ENGINEER, "engineer")
    project.photos.filter(pk=photos[0].pk).update(name=MARKUP_NAME, structure="B1", inspection="2024-05-12")
    fair_id = submit_annotation(annotator, photos[0], [build_square_region(1, 0, 0, 240)]).data["id"]
    severe_id = submit_annotation(annotator, photos[1], [build_square_region(3, 0, 0, 48)]).data["id"]
    for annotation_id in (fair_id, severe_id):
        review_annotation(engineer, annotation_id, "approved")
    submit_annotation(annotator, photos[1], [], base=severe_id)
    create_proposal(photos[2], [build_square_region(2, 0, 0, 96)])
    return engineer


@pytest.fixture(params=SCHEMES)
def scheme_project(request, db, tmp_path):
    """A project of each kind of scheme, with two photos."""
    project = create_project("Any scheme", SCHEMES[request.param])
    import_dataset(project, write_scenes(tmp_path, range(2), labelled=False))
    return project


@pytest.fixture
def scheme_engineer(scheme_project, member):
    """Has approved photo 0 with label 1, and photo 1 with label 2."""
    client = member(Role.ENGINEER, None, scheme_project)
    for label_id, photo in enumerate(scheme_project.photos.order_by("name"), 1):
        if scheme_project.scheme.has_tags:
            submit_annotation(client, photo, [], tag=label_id)
        else:
            submit_annotation(client, photo, [build_square_region(label_id, 0, 0, 99)])
    return client


def read_csv_rows(client, project, query=""):
    content = client.get(f"/api/v1/projects/{project.pk}/report/?{query}").content
    assert content.startswith(b"\xef\xbb\xbf")
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def render_pdf_text(report):
    return extract_pdf_text(render_report_pdf(report, lambda *_: None))


def test_page_lists_photos_of_any_scheme(scheme_project, scheme_engineer):
    assert scheme_engineer.get(f"/projects/{scheme_project.pk}/reports/").text.count("report-entry") == 2


@pytest.mark.parametrize("query", ["", "unreviewed=true"])
def test_csv_lists_photos_of_any_scheme(scheme_project, scheme_engineer, query):
    column = "tag" if scheme_project.scheme.has_tags else "worst"
    rows = read_csv_rows(scheme_engineer, scheme_project, query)
    assert [row[column] for row in rows] == scheme_project.scheme.names[:2]


@requires_poppler
def test_pdf_lists_photos_of_any_scheme(scheme_project, scheme_engineer):
    job_id = scheme_engineer.post(f"/api/v1/projects/{scheme_project.pk}/report/").data["id"]
    run_queued_jobs("report")
    text = extract_pdf_text(scheme_engineer.get(f"/api/v1/jobs/{job_id}/file/").getvalue())
    assert "0.jpg" in text
    assert "1.jpg" in text


def test_csv_has_approved_revisions_critical_first(project, engineer):
    columns = ("severe_percent", "fair_percent", "drawn_by", "approved_by")
    assert [[row[column] for column in columns] for row in read_csv_rows(engineer, project)] == [
        ["0.75", "0.0", "annotator", "engineer"],
        ["0.0", "18.75", "annotator", "engineer"],
    ]


def test_csv_escapes_formulas(project, engineer):
    rows = read_csv_rows(engineer, project, "structure=B1&inspection=2024-05-12")
    assert [row["photo"] for row in rows] == [f"'{MARKUP_NAME}"]


def test_proposals_are_omitted_by_default(project, engineer):
    assert "not reviewed" not in engineer.get(f"/projects/{project.pk}/reports/").text


def test_included_proposals_are_marked(project, engineer):
    assert engineer.get(f"/projects/{project.pk}/reports/?unreviewed=on").text.count("Model output, not reviewed") == 1
    statuses = {row["photo"]: row["status"] for row in read_csv_rows(engineer, project, "unreviewed=true")}
    assert statuses["2.jpg"] == "Model output, not reviewed"
    assert "3.jpg" not in statuses


@requires_poppler
def test_pdf_sections_are_ordered(project, engineer):
    QuantityFactory(project=project)
    text = render_pdf_text(Report(project, include_unreviewed=True))
    expected = [
        *("Summary", "not element quantities", "100 ft", "Severe findings (1)", "1.jpg", "Approved: engineer"),
        *("Other photos", MARKUP_NAME, "Fair: 18.8% of the photo"),
    ]
    assert sorted(expected, key=text.index) == expected
    assert text.count("Model output, not reviewed") == 1


@requires_poppler
def test_pdf_embeds_every_font(project, engineer):
    project.photos.update(structure="大桥 पुल")
    fonts = list_pdf_fonts(render_report_pdf(Report(project), lambda *_: None))
    assert {"NotoSansSC-Regular", "NotoSansDevanagari-Regular"} <= fonts.keys()
    assert all(fonts.values())


def test_changing_structure_drops_stale_date(project, engineer, photos):
    project.photos.filter(pk=photos[1].pk).update(structure="B2", inspection="2023-01-01")
    response = engineer.get(f"/projects/{project.pk}/reports/?structure=B2&inspection=2024-05-12", follow=True)
    assert response.redirect_chain == [(f"/projects/{project.pk}/reports/?structure=B2", 302)]
    assert "Approved photos: 1." in response.text


def test_comparison_shows_older_inspection_first(project, engineer, photos):
    for photo, inspection in zip(photos, ("2024-05-12", "2022-04-01"), strict=False):
        project.photos.filter(pk=photo.pk).update(structure="B1", element="107", inspection=inspection)
    page = engineer.get(f"/projects/{project.pk}/reports/compare/?structure=B1&element=107").text
    assert page.index(f'"/photos/{photos[1].pk}/"') < page.index(f'"/photos/{photos[0].pk}/"')
