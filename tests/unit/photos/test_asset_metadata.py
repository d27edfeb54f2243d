from datetime import date

import pytest

from annotations.exceptions import GussetError
from annotations.photos.asset_metadata import AssetMetadata, parse_asset_metadata, parse_path_pattern


@pytest.mark.parametrize(
    "directory",
    [
        "B7/2024-05-13 routine/girder",
        "County/B7/20240513/girder/images/train",
        "B7/2024-5-13/girder",
        "B7/05-13-2024/girder",
        "B7/13.5.2024/girder",
        "B7/May 13, 2024/girder",
        "B7/2024/2024-05-13/girder",
        "B7/2024/05/2024-05-13/girder",
        "B7/2024/05/13/girder",
        "B7.zip/Inspections/Inspection 2024_05_13/girder/100MEDIA",
    ],
)
def test_levels_are_inferred_from_date(directory):
    assert parse_asset_metadata(directory, []) == (AssetMetadata("B7", date(2024, 5, 13), "girder"), "")


@pytest.mark.parametrize("directory", ["2024/2024-05-13", "Inspections/2024-05-13/100MEDIA"])
def test_generic_directory_is_not_structure(directory):
    assert parse_asset_metadata(directory, [])[0] == AssetMetadata(inspection=date(2024, 5, 13))


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("structure/element", AssetMetadata("b", element="c")),
        ("structure/-/-", AssetMetadata("a")),
        ("structure/element/*", AssetMetadata("a", element="b")),
    ],
)
def test_pattern_selects_levels(pattern, expected):
    assert parse_asset_metadata("a/b/c", parse_path_pattern(pattern))[0] == expected


@pytest.mark.parametrize("pattern", ["bridge", "*/structure", "structure/structure"])
def test_invalid_pattern_is_rejected(pattern):
    with pytest.raises(GussetError):
        parse_path_pattern(pattern)
