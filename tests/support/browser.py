"""Page objects for browser tests and benchmarks."""

import json
import shutil

import shapely

from annotations.geometry.regions import deserialize_regions
from tests.support.client import ApiClientMixin
from tests.support.server import PASSWORD

CHROMIUM_FLAGS = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
LAPTOP = {"width": 1366, "height": 768}


def launch_browser(playwright):
    """Launch the system's Chromium, or else the one from `playwright install chromium`."""
    return playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)


def sign_up(page, link, username):
    page.goto(link)
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password again").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Sign out").wait_for()


def invite_member(owner_page, url, project, role, page, username):
    owner_page.goto(f"{url}/projects/{project}/settings/")
    owner_page.get_by_label("Role", exact=True).select_option(label=role)
    owner_page.get_by_role("button", name="Create invitation link").click()
    sign_up(page, owner_page.get_by_label("Send this link").input_value(), username)
    return page


def sign_in(page, url, username):
    page.goto(f"{url}/sign-in/")
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Sign out").wait_for()


class Api(ApiClientMixin):
    """The REST API, authenticated with a browser context's session."""

    def __init__(self, context, url):
        self.context = context
        self.url = url

    def __call__(self, method, path, data=None, **options):
        token = next(cookie["value"] for cookie in self.context.cookies() if cookie["name"] == "gusset_csrf")
        url = f"{self.url}/api/v1/{path}"
        response = self.context.request.fetch(url, method=method, data=data, headers={"X-CSRFToken": token}, **options)
        assert response.ok, response.text()
        return response.json() if response.body() else None


class Editor:
    """The editor page. Points are in photo pixels."""

    def __init__(self, page):
        self.page = page

    def open(self, url):
        self.page.goto(url)
        return self.wait_until_ready()

    def wait_until_ready(self, previous_photo_id=None):
        self.wait_until(
            f"window.gusset?.state.workspace && gusset.state.workspace.photo.id !== {previous_photo_id or 0}"
        )
        self.wait_until("!gusset.controller.answerGuard.isActive")
        self.wait_for_frame()
        return self

    def wait_until(self, expression, timeout_seconds=60):
        # Playwright's own wait_for_function needs eval, which the content security policy forbids.
        self.page.evaluate(
            f"""async () => {{
                const deadline = performance.now() + {timeout_seconds * 1000};
                while (!({expression})) {{
                    if (performance.now() > deadline) throw new Error({json.dumps(f"Timeout: {expression}")});
                    await new Promise((resolve) => setTimeout(resolve, 20));
                }}
            }}"""
        )

    def wait_for_frame(self):
        self.page.evaluate(
            "() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)))"
        )

    def wait_until_saved(self):
        self.wait_until("document.getElementById('save-state').dataset.status === 'saved'")

    @property
    def photo(self):
        return self.page.evaluate("gusset.state.workspace.photo")

    @property
    def regions(self):
        return self.page.evaluate("gusset.state.document.regions")

    def get_label_at(self, x, y):
        point = shapely.Point(x, y)
        return next((region.label for region in deserialize_regions(self.regions) if region.shape.contains(point)), 0)

    def get_area(self, label):
        return sum(region.shape.area for region in deserialize_regions(self.regions) if region.label == label)

    def get_screen_point(self, x, y):
        return self.page.evaluate(
            """([x, y]) => {
                const { visibleBounds, resolution, element } = gusset.viewport;
                const { left, top } = element.getBoundingClientRect();
                return [left + (x - visibleBounds[0]) / resolution, top + (y - visibleBounds[1]) / resolution];
            }""",
            [float(x), float(y)],
        )

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def click(self, x, y, **options):
        self.page.mouse.click(*self.get_screen_point(x, y), **options)
        self.wait_until("!window.gusset?.smart?.hasPendingInput")

    def drag(self, *points, **options):
        self.page.mouse.move(*self.get_screen_point(*points[0]))
        self.page.mouse.down(**options)
        for point in points[1:]:
            self.page.mouse.move(*self.get_screen_point(*point), steps=4)
        self.page.mouse.up(**options)

    def draw_polygon(self, label, *points):
        self.press("p", str(label))
        for point in points:
            self.click(*point)
        self.press("Enter")

    def get_button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def submit(self):
        self.press("Control+Enter")
