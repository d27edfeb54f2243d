"""Submitting server-rendered forms through Django's test client."""

import re

from tests.support.server import PASSWORD


def get_csrf_token(client, url):
    """Render the page at `url`, and return the token that its forms carry."""
    return re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', client.get(url).text)[1]


def post_form(client, url, data, **options):
    return client.post(url, data, "multipart", **options)


def get_sign_up_data(username):
    return {"username": username, "password1": PASSWORD, "password2": PASSWORD}
