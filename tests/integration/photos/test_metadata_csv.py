import pytest

from annotations.projects.models import Role
from tests.support.factories import PhotoFactory
from tests.support.photos import upload_metadata_csv


@pytest.fixture
def engineer(project, member):
    PhotoFactory(project=project, name="0.jpg")
    PhotoFactory(project=project, name="1.jpg", source_directory="Bridge A/north")
    return member(Role.ENGINEER)


@pytest.mark.parametrize(
    "content",
    [
        "photo,structure,inspection\n0.jpg,Pont é,2024-05-12\n1.jpg,,2024-05-30\n",
        "\ufeffSpring round\r\n\r\nFile Name;Bridge;Inspection Date\r\n"
        "0.JPG; Pont é ;12.05.2024\r\n;;\r\n1;;30.05.2024\r\n",
        "DATE\tPHOTO\tSTRUCTURE\r5/12/24 9:30\t0.jpg\tPont é\r5/30/24\t1.jpg\r",
        'photo,structure,inspection\n0.jpg,"Pont é","May 12, 2024"\n1.jpg,,30-May-2024',
        "folder,photo,structure,inspection\n,0.jpg,Pont é,2024-05-12\nnorth,1.jpg,,2024-05-30\n",
        "path,structure,date\nD:\\Photos\\0.jpg,Pont é,2024-05-12\n2024/Bridge A/north/1.jpg,,2024-05-30\n",
    ],
)
def test_dialects_give_same_result(project, engineer, content):
    assert upload_metadata_csv(engineer, project, content)["changed"] == 2
    values = [(photo.structure, str(photo.inspection)) for photo in project.photos.order_by("id")]
    assert values == [("Pont é", "2024-05-12"), ("", "2024-05-30")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("photo,structure,date\n0.jpg,B,01/02/2024", "day first or month first"),
        ("photo,structure,date\n0.jpg,B,May 2024", "not a whole date"),
        ("photo,structure\n0.jpg,B\n9.jpg,B", 'Line 3 names "9.jpg"'),
        ("photo,structure\nBridge B/north/1.jpg,B", "no photo has that name in that folder"),
        ("photo,structure\nBridge B/0.jpg,B", "no photo has that name in that folder"),
        ("folder,photo,structure\nBridge B,1.jpg,B", 'Line 2 names "Bridge B/1.jpg"'),
        ("photo,structure\n0.jpg,B\n0.jpg,C", "again, with other values"),
        ("photo,structure\n0.jpg,B, north", "more cells"),
        ("photo,structure\n0.jpg,é".encode("cp1252"), "UTF-8"),
        ("0.jpg,B", "No header row"),
    ],
)
def test_ambiguous_file_changes_nothing(project, engineer, content, cause):
    assert cause in upload_metadata_csv(engineer, project, content)["detail"]
    assert not project.photos.exclude(structure="").exists()


def test_longer_path_skips_other_structure(project, engineer):
    PhotoFactory(project=project, name="2.jpg", source_directory="south", structure="Bridge A")
    assert "Line 2" in upload_metadata_csv(engineer, project, "photo,element\nBridge B/south/2.jpg,107")["detail"]
