"""An HTTP client for a running server. Benchmarks use this too."""

import re
from urllib.parse import urlsplit

import requests

from tests.support.server import PASSWORD, wait_until


class ApiClientMixin:
    """Helpers for a class that is callable as `self(method, path, data)`."""

    def import_dataset(self, project, directory, **options):
        upload = self("POST", f"projects/{project}/uploads/", {})["id"]
        for file in sorted(path for path in directory.rglob("*") if path.is_file()):
            self("PUT", f"uploads/{upload}/", file.read_bytes(), params={"path": str(file.relative_to(directory))})
        return self.wait_for_job(self("POST", f"uploads/{upload}/import/", options))

    def wait_for_job(self, job):
        wait_until(lambda: self("GET", f"jobs/{job['id']}/")["state"] not in ("queued", "running"), 600, "a job")
        job = self("GET", f"jobs/{job['id']}/")
        assert job["state"] == "done", job["error"]
        return job

    def is_idle(self, project):
        return not any(
            job["state"] in ("queued", "running") for job in self("GET", f"projects/{project}/jobs/")["results"]
        )


class Client(ApiClientMixin):
    """Sends a TLS proxy's header, so that it also works with a server that has GUSSET_HTTPS set."""

    def __init__(self, url, link=None, username="owner", token=None):
        """Sign up through `link`, a setup or invitation link, or else use an existing account's `token`."""
        self.url = url
        self.session = requests.Session()
        self.session.trust_env = False
        self.session.headers["X-Forwarded-Proto"] = "https"
        self.cookies = {}
        self.token = token
        if link:
            self.submit_form(urlsplit(link).path, username=username, password1=PASSWORD, password2=PASSWORD)
            self.token = re.search(r'readonly\s+value="(\w+)"', self.submit_form("/account/", new_token="").text)[1]

    def sign_in(self, username):
        self.submit_form("/sign-in/", username=username, password=PASSWORD)

    def fetch_page(self, path, method="GET", **options):
        response = self.session.request(method, self.url + path, cookies=self.cookies, allow_redirects=False, **options)
        self.cookies |= response.cookies.get_dict()
        self.session.cookies.clear()
        assert response.status_code < 400, response.text
        return response

    def submit_form(self, path, **fields):
        page = self.fetch_page(path)
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', page.text)[1]
        is_behind_proxy = "Strict-Transport-Security" in page.headers
        origin = self.url.replace("http:", "https:") if is_behind_proxy else self.url
        return self.fetch_page(path, "POST", data={"csrfmiddlewaretoken": token, **fields}, headers={"Origin": origin})

    def invite_member(self, project, role, username):
        link = re.search(r'value="(\S+/join/\S+)"', self.submit_form(f"/projects/{project}/settings/", role=role).text)[
            1
        ]
        return Client(self.url, link, username)

    def request(self, method, path, data=None, **options):
        body = {"data": data} if isinstance(data, bytes) else {"json": data}
        headers = {"Authorization": f"Token {self.token}"}
        return self.session.request(
            method, f"{self.url}/api/v1/{path}", headers=headers, timeout=120, **body, **options
        )

    def __call__(self, method, path, data=None, **options):
        response = self.request(method, path, data, **options)
        assert response.ok, f"{method} {path}: {response.status_code} {response.text[:500]}"
        return response.json() if response.content else None
