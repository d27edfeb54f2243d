"""The editor's tools. The photos are 640 × 480."""

import numpy as np
import pytest
from PIL import Image, ImageDraw
from playwright.sync_api import expect

from tests.support.browser import Editor, sign_in
from tests.support.synthetic import encode_image, generate_scene, write_files

SQUARE = ((100, 100), (300, 100), (300, 300), (100, 300))
SQUARE_AREA = 40_000


def approx_area(area):
    return pytest.approx(area, rel=0.03)


def test_polygon_replaces_other_label_in_one_undo_step(blank_editor):
    blank_editor.draw_polygon(1, *SQUARE)
    blank_editor.press("2")
    blank_editor.drag((250, 150), (400, 150), (400, 250), (250, 250), (250, 152))
    assert blank_editor.get_area(1) == approx_area(35_000)
    blank_editor.press("Control+z")
    assert blank_editor.get_area(1) == approx_area(SQUARE_AREA)
    blank_editor.press("Control+Shift+z")
    assert blank_editor.get_area(2) == approx_area(15_000)


def test_open_polygon_survives_tool_change(blank_editor):
    blank_editor.press("p", "2")
    for point in SQUARE[:3]:
        blank_editor.click(*point)
    blank_editor.press("b", "3")
    blank_editor.submit()
    expect(blank_editor.page.get_by_text("The polygon is not finished")).to_be_visible()
    blank_editor.click(*SQUARE[3])
    blank_editor.press("Enter")
    assert blank_editor.get_area(2) == approx_area(SQUARE_AREA)


def test_redo_in_open_polygon_restores_only_its_points(blank_editor):
    blank_editor.draw_polygon(3, (400, 20), (500, 20), (500, 90))
    blank_editor.press("Control+z", "2")
    for point in SQUARE:
        blank_editor.click(*point)
    blank_editor.press("Control+z", "Control+y", "Control+y", "Enter")
    assert blank_editor.get_area(2) == approx_area(SQUARE_AREA)
    assert blank_editor.get_area(3) == 0


def test_eraser_splits_merged_brush_strokes(blank_editor):
    blank_editor.press("b", "3")
    blank_editor.drag((100, 200), (300, 200))
    blank_editor.drag((280, 200), (500, 200))
    assert len(blank_editor.regions) == 1
    blank_editor.press("e", "]")
    blank_editor.drag((300, 100), (300, 300))
    assert len(blank_editor.regions) == 2


def test_vertex_editing(blank_editor):
    blank_editor.draw_polygon(1, *SQUARE)
    blank_editor.draw_polygon(2, (200, 50), (400, 50), (400, 350), (200, 350))
    blank_editor.press("v")
    blank_editor.click(150, 200)
    blank_editor.drag((200, 200), (150, 200))
    assert blank_editor.get_area(1) == approx_area(15_000)
    assert blank_editor.get_area(2) == approx_area(65_000)
    blank_editor.click(150, 200, button="right")
    assert blank_editor.get_area(1) == approx_area(20_000)
    blank_editor.drag((100, 100), (50, 100))
    assert blank_editor.get_area(1) == approx_area(25_000)


def test_sliced_regions_can_be_joined(blank_editor):
    blank_editor.draw_polygon(1, *SQUARE)
    blank_editor.press("k")
    blank_editor.drag((200, 50), (200, 350))
    assert len(blank_editor.regions) == 2
    blank_editor.press("v")
    blank_editor.page.keyboard.down("Shift")
    blank_editor.drag((50, 50), (350, 350))
    blank_editor.page.keyboard.up("Shift")
    blank_editor.press("2", "j")
    assert [len(region["polygons"]) for region in blank_editor.regions] == [1]
    assert blank_editor.get_area(2) == approx_area(SQUARE_AREA)


def test_locked_region_explains_each_ignored_action(blank_editor):
    blank_editor.draw_polygon(1, *SQUARE)
    blank_editor.press("Control+a", "l")
    locked_regions = blank_editor.regions
    toast = blank_editor.page.locator("#toast")
    erase_path = ((50, 200), (350, 200))
    attempts = [
        ("2", ()),
        ("Delete", ()),
        ("Shift+N", ()),
        ("v", (SQUARE[0], (50, 50))),
        ("k", erase_path),
        ("e", erase_path),
    ]
    for key, drag_path in attempts:
        toast.evaluate("toast => toast.replaceChildren()")
        blank_editor.press(key)
        if drag_path:
            blank_editor.drag(*drag_path)
        assert "locked" in toast.inner_text(), key
        assert blank_editor.regions == locked_regions, key
    blank_editor.get_button("Unlock").click()
    blank_editor.press("Control+a", "Delete")
    assert blank_editor.regions == []


def test_switching_prefill_keeps_locked_regions(blank_editor):
    blank_editor.draw_polygon(3, *SQUARE)
    blank_editor.press("Control+a", "l")
    (locked_region,) = blank_editor.regions
    blank_editor.press("m")
    assert locked_region in blank_editor.regions
    assert len(blank_editor.regions) > 1


def test_double_click_deletes_nothing(blank_editor):
    blank_editor.draw_polygon(1, *SQUARE[:3])
    regions = blank_editor.regions
    row = blank_editor.page.locator("#region-list button")
    position = row.bounding_box()
    row.dblclick()
    assert row.bounding_box() == position
    blank_editor.press("Escape")
    blank_editor.page.mouse.dblclick(*blank_editor.get_screen_point(298, 102))
    assert blank_editor.regions == regions


def get_patch_center(editor, grade):
    _, patches = generate_scene(int(editor.photo["name"].split(".")[0]))
    return np.mean(dict(patches)[grade], axis=0).tolist()


def test_smart_click_preserves_manual_area(editor):
    x, y = get_patch_center(editor, 2)
    editor.draw_polygon(1, (x + 15, y - 15), (x + 45, y - 15), (x + 45, y + 15), (x + 15, y + 15))
    previous_regions = editor.regions
    editor.press("s", "3")
    editor.click(x - 15, y)
    points = [(x - 15, y), (x - 25, y + 20), (x + 30, y)]
    assert [editor.get_label_at(*point) for point in points] == [3, 3, 1]
    editor.click(x + 30, y)
    expect(editor.page.get_by_text("drawn by hand")).to_be_visible()
    editor.press("Control+z")
    assert editor.regions == previous_regions


def test_smart_click_works_without_model(page, server, make_project, tmp_path):
    directory = write_files(tmp_path, {"0.jpg": encode_image(generate_scene(0)[0])})
    project = make_project(directory, scheme="custom-regions", label_names=["Stain"])
    editor = Editor(page).open(f"{server.url}/projects/{project}/annotate/")
    editor.wait_until("gusset.smart.isReady")
    x, y = get_patch_center(editor, 2)
    editor.drag((x - 25, y), (x + 25, y))
    assert editor.get_label_at(x, y + 30) == 1
    assert 5000 < editor.get_area(1) < 70_000


@pytest.mark.slow
def test_smart_click_uses_full_resolution_tiles(page, server, make_project, tmp_path):
    image = Image.new("RGB", (6000, 4000), (140, 150, 155))
    ImageDraw.Draw(image).ellipse((2985, 1985, 3015, 2015), (120, 55, 25))
    project = make_project(write_files(tmp_path, {"big.jpg": encode_image(image, quality=92)}))
    editor = Editor(page).open(f"{server.url}/projects/{project}/annotate/")
    editor.press(*"+" * 8)
    page.mouse.move(*editor.get_screen_point(3000, 2000))
    editor.wait_until("gusset.viewport.photoLayers.loadedImages.some(({ bounds }) => bounds == '2048,1024,3072,2048')")
    editor.press("2")
    editor.click(3000, 2000)
    assert editor.get_area(2) == pytest.approx(np.pi * 15**2, rel=0.35)


@pytest.fixture
def touch_editor(new_page, server, draft_project):
    page = new_page(has_touch=True, viewport={"width": 1024, "height": 768})
    sign_in(page, server.url, "owner")
    editor = Editor(page).open(f"{server.url}/projects/{draft_project}/annotate/")
    page.get_by_label("Pre-fill").select_option(label="No pre-fill")
    return editor


def send_touch_gesture(editor, *frames):
    """Each frame lists the position of every finger."""
    session = editor.page.context.new_cdp_session(editor.page)
    touches = [[dict(zip("xy", editor.get_screen_point(*point), strict=True)) for point in frame] for frame in frames]
    event_types = ["touchStart", *["touchMove"] * (len(frames) - 1), "touchEnd"]
    for event_type, touch_points in zip(event_types, [*touches, []], strict=True):
        session.send("Input.dispatchTouchEvent", {"type": event_type, "touchPoints": touch_points})
        editor.wait_for_frame()


def test_pinch_zooms_without_painting(touch_editor):
    touch_editor.get_button("Brush").tap()
    resolution = touch_editor.page.evaluate("gusset.viewport.resolution")
    send_touch_gesture(touch_editor, *[[(300 - offset, 240), (300 + offset, 240)] for offset in (20, 40, 70, 100)])
    assert touch_editor.regions == []
    assert touch_editor.page.evaluate("gusset.viewport.resolution") < resolution / 1.5


def test_touch_joins_regions(touch_editor):
    touch_editor.get_button("Brush").tap()
    for y in (100, 300):
        send_touch_gesture(touch_editor, [(100, y)], [(150, y)], [(200, y)])
    assert len(touch_editor.regions) == 2
    touch_editor.get_button("Select several").tap()
    for y in (100, 300):
        send_touch_gesture(touch_editor, [(150, y)])
    touch_editor.get_button("Join").tap()
    assert len(touch_editor.regions) == 1


def test_touch_deletes_vertex(touch_editor):
    touch_editor.draw_polygon(1, *SQUARE)
    touch_editor.get_button("Select and reshape").tap()
    send_touch_gesture(touch_editor, [(200, 200)])
    send_touch_gesture(touch_editor, [SQUARE[0]])
    touch_editor.get_button("Remove vertex").tap()
    assert touch_editor.get_area(1) == approx_area(SQUARE_AREA / 2)
