import logging

import pytest
from django.test import Client

from annotations.core.logging import CorrelationIdFilter
from tests.support.jobs import import_dataset, run_queued_jobs
from tests.support.synthetic import write_scenes


@pytest.fixture
def get_messages(caplog):
    caplog.set_level(logging.INFO)
    caplog.handler.addFilter(CorrelationIdFilter())
    return lambda correlation_id: [
        record.getMessage() for record in caplog.records if record.correlation_id == correlation_id
    ]


def test_request_is_logged_without_its_token(db, get_messages):
    response = Client().get("/join/secret-token/")
    assert get_messages(f"request {response.headers['X-Request-ID']}")[0].startswith("GET /join/<token>/: 403")


def test_job_records_carry_job_id(project, tmp_path, get_messages):
    import_dataset(project, write_scenes(tmp_path, [777], labelled=False))
    project.photos.update(sha256="0" * 64)
    run_queued_jobs("prefill")
    assert "777.jpg" in " ".join(get_messages(f"job {project.jobs.get(kind='prefill').pk}"))
