import pytest

from annotations.schemes import create_custom_scheme
from gusset.management.base import parse_class_mapping, parse_key_value_pairs


def test_filter_value_may_contain_equals_sign():
    assert parse_key_value_pairs(["structure=A=B"], "--filter") == {"structure": "A=B"}


@pytest.mark.parametrize(
    ("value", "expected"),
    [("cs=2=Light", {"cs=2": "Light"}), ("deep=loss=10%", {"deep": "loss=10%"}), ("a=b=none", {"a=b": "none"})],
)
def test_mapping_is_split_before_label(value, expected):
    assert parse_class_mapping([value], create_custom_scheme("regions", ["Light", "loss=10%"])) == expected
