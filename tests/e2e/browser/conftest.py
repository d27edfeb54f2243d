import itertools
import os
import shutil
from functools import partial
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.browser import LAPTOP, Api, Editor, launch_browser, sign_in, sign_up
from tests.support.server import Server, wait_until
from tests.support.synthetic import write_scenes

project_numbers = itertools.count()
expect.set_options(timeout=60_000)


@pytest.fixture(scope="package")
def browser():
    # Playwright keeps an event loop in this thread, which Django mistakes for an async context.
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"
    with sync_playwright() as playwright:
        if not (shutil.which("chromium") or Path(playwright.chromium.executable_path).exists() or "CI" in os.environ):
            pytest.skip("needs Chromium: install it, or run .venv/bin/playwright install chromium")
        yield launch_browser(playwright)


@pytest.fixture(scope="package")
def server(browser, tmp_path_factory):
    """A running server with the account "owner"."""
    server = Server(tmp_path_factory.mktemp("server")).start()
    try:
        with browser.new_context() as context:
            sign_up(context.new_page(), server.setup_link, "owner")
        yield server
    finally:
        server.stop()


@pytest.fixture
def new_page(browser):
    """Opens a page in a new browser context. An uncaught error or a blocked resource fails the test."""
    contexts = []
    errors = []

    def open_page(**options):
        context = browser.new_context(**{"viewport": LAPTOP, **options})
        context.set_default_timeout(60_000)
        context.on("weberror", lambda error: errors.append(error.error.stack))
        context.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
        contexts.append(context)
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert not errors


@pytest.fixture
def page(new_page, server):
    page = new_page()
    sign_in(page, server.url, "owner")
    return page


@pytest.fixture
def api(page, server):
    return Api(page.context, server.url)


def create_project(api, directory, labels="review", label_names=(), **fields):
    name = f"Project {next(project_numbers)}"
    project = api("POST", "projects/", {"name": name, "labels": label_names, **fields})["id"]
    api.import_dataset(project, directory, labels=labels)
    wait_until(lambda: api.is_idle(project))
    return project


@pytest.fixture
def make_project(api):
    """Creates a project from a directory, waits for its pre-fills, and returns its id."""
    return partial(create_project, api)


@pytest.fixture
def project(make_project, tmp_path):
    return make_project(write_scenes(tmp_path / "photos", range(3), labelled=False))


@pytest.fixture(scope="package")
def reusable_project(browser, server, tmp_path_factory):
    with browser.new_context() as context:
        sign_in(context.new_page(), server.url, "owner")
        directory = write_scenes(tmp_path_factory.mktemp("photos"), range(3), labelled=False)
        return create_project(Api(context, server.url), directory)


@pytest.fixture
def draft_project(reusable_project, api):
    """A project with no drafts or skips. Faster than `project`, but tests share it, and must not submit."""
    for photo in api("GET", f"projects/{reusable_project}/photos/")["results"]:
        api("DELETE", f"photos/{photo['id']}/draft/")
    api("DELETE", f"projects/{reusable_project}/skips/")
    return reusable_project


@pytest.fixture
def editor(page, server, draft_project):
    """The editor on a pre-filled photo of `draft_project`."""
    return Editor(page).open(f"{server.url}/projects/{draft_project}/annotate/")


@pytest.fixture
def blank_editor(editor):
    editor.page.get_by_label("Pre-fill").select_option(label="No pre-fill")
    return editor
