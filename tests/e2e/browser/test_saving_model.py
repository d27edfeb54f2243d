"""A model-based test of saving: seeded random input in two tabs, over a failing network, against a real server.

Whenever the network recovers, it checks that:
- a tab that says "Saved" displays what the server holds;
- the server holds the last edit of each photo or, after a conflict, the work that the user chose;
- no tab replaced another's work without a conflict prompt.
"""

import contextlib
import random
from collections import defaultdict

import pytest
from playwright.sync_api import Error as PlaywrightError

from tests.support.browser import Editor
from tests.support.server import wait_until

OPERATION_WEIGHTS = {"draw": 8, "undo": 3, "redo": 1, "next": 3, "previous": 3, "skip": 1, "reload": 1, "network": 3}
KEYS = {"undo": "Control+z", "redo": "Control+y", "next": "d", "previous": "a", "skip": "x"}
HAS_UNSENT_ENTRIES = "Object.keys(localStorage).some((key) => key.startsWith('gusset:'))"


class SavingModel:
    def __init__(self, context, url, api, project, seed):
        self.url = f"{url}/projects/{project}/annotate/"
        self.api = api
        self.project = project
        self.rng = random.Random(seed)
        self.network = "online"
        photos = api("GET", f"projects/{project}/photos/")["results"]
        self.photo_ids = {photo["name"]: photo["id"] for photo in photos}
        self.expected_regions = {photo["id"]: self.fetch_regions(photo["id"]) for photo in photos}
        # Since the last check: each tab's last edit by photo, and the versions that an edit ignored, by their tab.
        self.last_edits = defaultdict(dict)
        self.last_tabs = {}
        self.unseen_versions = defaultdict(dict)
        context.route("**/{draft,skip}/", self.handle_write)
        self.tabs = [self.open_editor(Editor(context.new_page())) for _ in range(2)]

    def handle_write(self, route):
        with contextlib.suppress(PlaywrightError):  # A reload cancels the page's requests.
            if self.network == "online":
                return route.continue_()
            if self.network == "response lost":
                route.fetch()
            return route.abort()

    def open_editor(self, tab):
        tab.open(self.url).press("b")
        return tab

    def fetch_regions(self, photo_id):
        workspace = self.api("GET", f"photos/{photo_id}/workspace/")
        document = workspace["draft"]["work"] if workspace["draft"] else workspace["proposals"][0]
        return [{"label": region["label"], "polygons": region["polygons"]} for region in document["regions"]]

    def run_step(self):
        tab = self.rng.choice(self.tabs)
        (operation,) = self.rng.choices(list(OPERATION_WEIGHTS), list(OPERATION_WEIGHTS.values()))
        print(f"tab {self.tabs.index(tab)}, {tab.photo['name']}, {self.network}: {operation}")
        if operation == "network":
            is_failing = self.network != "online"
            self.network = "online" if is_failing else self.rng.choice(["offline", "response lost"])
        elif operation == "reload":
            tab.page.reload()
            self.restore_network()
            tab.wait_until_ready().press("b")
        elif operation in ("draw", "undo", "redo"):
            self.edit_photo(tab, operation)
        else:
            self.change_photo(tab, operation)
        if self.network == "online":
            self.restore_network()

    def edit_photo(self, tab, operation):
        photo_id = tab.photo["id"]
        previous_regions = tab.regions
        if operation == "draw":
            tab.press(self.rng.choice("123"))
            tab.click(self.rng.uniform(20, 620), self.rng.uniform(20, 460))
        else:
            tab.press(KEYS[operation])
        if tab.regions == previous_regions:
            return
        self.unseen_versions[photo_id].pop(tab, None)
        if previous_regions != self.expected_regions[photo_id]:
            self.unseen_versions[photo_id][self.last_tabs.get(photo_id)] = self.expected_regions[photo_id]
        self.last_tabs[photo_id] = tab
        self.expected_regions[photo_id] = self.last_edits[photo_id][tab] = tab.regions

    def change_photo(self, tab, operation):
        tab.wait_until_ready().press(KEYS[operation])
        tab.wait_until("!gusset.controller.navigator.isBusy || gusset.controller.loadingMessage.includes('is safe')")
        if not tab.page.evaluate("gusset.state.workspace !== null"):
            self.restore_network()
            self.api("DELETE", f"projects/{self.project}/skips/")
            self.open_editor(tab)

    def restore_network(self):
        """Restore the network, answer every conflict prompt, and check the invariants."""
        self.network = "online"
        prompted_ids = set()

        def is_synchronized():
            for tab in self.tabs:
                if tab.page.get_by_role("dialog").count():
                    prompted_ids.add(self.answer_prompt(tab))
            return not self.tabs[0].page.evaluate(HAS_UNSENT_ENTRIES)

        wait_until(is_synchronized, 60)
        for photo_id, expected in self.expected_regions.items():
            stored_regions = self.fetch_regions(photo_id)
            if expected is not None:
                assert stored_regions == expected
            if photo_id not in prompted_ids:
                assert all(regions == stored_regions for regions in self.unseen_versions[photo_id].values())
            self.expected_regions[photo_id] = stored_regions
        self.last_edits.clear()
        self.unseen_versions.clear()
        for tab in self.tabs:
            self.check_status(tab)

    def answer_prompt(self, tab):
        dialog = tab.page.get_by_role("dialog")
        photo_id = self.photo_ids[dialog.get_by_role("heading").inner_text().split()[0]]
        choice = dialog.get_by_role("button").nth(self.rng.randrange(2))
        print(f"tab {self.tabs.index(tab)}: {choice.inner_text()}")
        own_edit = self.last_edits[photo_id].get(tab)
        self.expected_regions[photo_id] = own_edit if choice.inner_text() == "Keep mine" else None
        choice.click()
        tab.wait_until("document.querySelector('dialog[open]') || !gusset.state.isFrozen")
        return photo_id

    def check_status(self, tab):
        tab.wait_until("window.gusset && !gusset.controller.navigator.isBusy")
        tab.wait_until("['saved', 'superseded'].includes(document.getElementById('save-state').dataset.status)")
        is_saved = tab.page.locator("#save-state").inner_text() == "Saved"
        if is_saved and tab.page.evaluate("gusset.state.workspace !== null"):
            assert tab.regions == self.expected_regions[tab.photo["id"]]


@pytest.mark.parametrize(
    ("seed", "step_count"), [(2, 25), *(pytest.param(seed, 60, marks=pytest.mark.slow) for seed in (1, 3))]
)
def test_saved_state_matches_server(page, server, api, draft_project, seed, step_count):
    model = SavingModel(page.context, server.url, api, draft_project, seed)
    for _ in range(step_count):
        model.run_step()
    model.restore_network()
