"""Drafts on a real server. Each encodes its sequence number as the size of its only region."""

import requests

from tests.support.synthetic import build_square_region


def save_draft(client, photo, sequence):
    work = {"regions": [build_square_region(1, 0, 0, sequence)], "base": photo["latest_annotation"]}
    draft = {"work": work, "revision": 0, "writer": "tab", "sequence": sequence}
    try:
        return client.request("PUT", f"photos/{photo['id']}/draft/", draft).status_code
    except requests.ConnectionError:
        return None


def get_saved_draft(client, photo):
    return client("GET", f"photos/{photo['id']}/workspace/")["draft"]["work"]["regions"][0]["polygons"][0][0][1][0]
