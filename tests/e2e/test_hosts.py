import pytest
import requests

from tests.support.server import Server


@pytest.mark.slow
def test_configured_hosts_extend_local_ones(tmp_path):
    server = Server(tmp_path, GUSSET_ALLOWED_HOSTS="one.example, two.example").start("--web-only")
    expected = {"localhost": 200, "one.example": 200, "two.example": 200, "three.example": 400}
    try:
        # Every request goes to the test's own server. Only the header differs.
        responses = {host: requests.get(f"{server.url}/healthz", headers={"Host": host}) for host in expected}
    finally:
        server.stop()
    assert {host: response.status_code for host, response in responses.items()} == expected
