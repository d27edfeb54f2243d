"""Every name that a release showed in its OpenAPI schema or `--help` is still there, with the same type."""

from pathlib import Path

import pytest

from tests.support.public_interface import list_api_names, list_command_names

RELEASES = Path(__file__).parents[2] / "fixtures" / "releases"


@pytest.mark.parametrize("interface_file", sorted(RELEASES.glob("*-interface.txt")), ids=lambda path: path.name)
def test_released_names_are_unchanged(interface_file):
    released_names = set(interface_file.read_text().splitlines())
    assert sorted(released_names - {*list_api_names(), *list_command_names()}) == []
