"""The Host header, sent through Django's test client: no request leaves the process."""

import socket

import psutil
import pytest
from django.test import Client

pytestmark = pytest.mark.django_db


def get_sign_in_page(host):
    return Client().get("/sign-in/", HTTP_HOST=host)


@pytest.mark.parametrize("host", ["localhost:8000", "127.0.0.1", "[::1]:8000", socket.gethostname()])
def test_local_name_is_accepted(host):
    assert get_sign_in_page(host).status_code == 200


def test_interface_addresses_are_accepted():
    addresses = [address for addresses in psutil.net_if_addrs().values() for address in addresses]
    hosts = [address.address for address in addresses if address.family == socket.AF_INET]
    assert {get_sign_in_page(host).status_code for host in hosts} == {200}


def test_unknown_host_gets_the_remedy():
    response = get_sign_in_page("gusset.example")
    assert response.status_code == 400
    assert "'gusset.example'" in response.text
    assert "GUSSET_ALLOWED_HOSTS" in response.text
