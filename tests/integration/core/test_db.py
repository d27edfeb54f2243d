import pytest

from annotations.photos.models import Photo
from tests.support.factories import PhotoFactory


@pytest.mark.parametrize(
    ("lookup", "text", "is_match"),
    [
        ("icontains", "brücke", True),
        ("icontains", "мост", True),
        ("icontains", ".JPG", True),
        ("icontains", "brü%", False),
        ("icontains", "bräcke", False),
        ("iexact", "brücke мост.jpg", True),
        ("iexact", "brücke", False),
    ],
)
def test_lookup_folds_unicode_case(db, lookup, text, is_match):
    PhotoFactory(name="BRÜCKE МОСТ.jpg")
    assert Photo.objects.filter(**{f"name__{lookup}": text}).exists() == is_match
