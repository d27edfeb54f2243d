import itertools
import os

import pytest

from tests.support.services import Minio, Postgres, Redis, find_program
from tests.support.stack import Stack

project_numbers = itertools.count()


def require_programs(*programs):
    if (missing := [name for name in programs if not find_program(name)]) and "CI" not in os.environ:
        pytest.skip(f"needs {', '.join(missing)}; .ci/run installs them")


@pytest.fixture(scope="package")
def postgres():
    require_programs("initdb")
    with Postgres() as service:
        yield service


@pytest.fixture(scope="package")
def stack(postgres, tmp_path_factory):
    require_programs("redis-server", "minio", "docker-compose")
    with Redis() as redis, Minio() as minio, Stack(tmp_path_factory.mktemp("stack"), postgres, redis, minio) as service:
        yield service


@pytest.fixture
def owner(stack):
    return stack.owner


@pytest.fixture
def project(owner):
    return owner("POST", "projects/", {"name": f"Project {next(project_numbers)}"})["id"]
