"""The page in Chromium, through `cnmctl web` and the real daemon, to the mock."""

import math
import os
import shutil
import subprocess

import numpy as np
import pytest

from benchmarks.rig import Rig, until
from cnmd.files.rosmap import pack_plan
from cnmd.mock import room
from cnmd.space import between

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on PATH")

PATIENCE_MS = 60_000
PHONE = {"viewport": {"width": 390, "height": 760}, "has_touch": True, "is_mobile": True}
# Otherwise a message could fade, or a Delete button disarm, before a slow machine had got to it.
NO_FADING = """
const later = window.setTimeout;
window.setTimeout = (act, ms) => (ms < 3000 ? later(act, ms) : 0);
"""


@pytest.fixture(scope="module")
def rig():
    with Rig(room(3), seed=3) as rig:
        rig.start().call("map.import", plan=pack_plan(rig.world.plan))
        yield rig


@pytest.fixture(scope="module")
def url(rig):
    with subprocess.Popen(rig.command("web", "--port", 0), stdout=subprocess.PIPE) as server:
        yield server.stdout.readline().split()[-1].decode()
        server.terminate()
    assert server.returncode == os.EX_OK


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE_MS)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])


@pytest.fixture
def page(browser, url, rig):
    with browser.new_context(**PHONE) as context:
        page, problems = context.new_page(), []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(url) or problems.append(sent.url))
        page.add_init_script(NO_FADING)
        page.goto(url)
        expect(page.locator("#state")).to_have_text("Ready")
        until(lambda: ask(page, "Boolean(scene.floor)"))
        catch_up(page)
        yield page
    rig.device.trouble.delay = 0.0
    until(lambda: rig.call("status")["state"] == "idle")
    assert not problems
    assert rig.world.collisions == 0


def ask(page, expression):
    return page.evaluate(f"import('./app.js').then(({{ link, scene, view }}) => {expression})")


def catch_up(page):
    """Until the page has heard and drawn the end of every job so far."""
    ask(page, "link.call('status')")
    expect(page.locator("#state")).to_have_text("Ready")
    page.evaluate("new Promise(requestAnimationFrame)")


def tap(page, name, role="button"):
    """Returns once the page has had the click, which the browser sends some time after a tap."""
    button = page.get_by_role(role, name=name, exact=True)
    button.evaluate("""button => {
        window.clicked = false;
        button.addEventListener("click", () => (window.clicked = true), { once: true });
    }""")
    button.tap()
    until(lambda: page.evaluate("clicked"))


def told(page, text):
    expect(page.locator("#message")).to_contain_text(text)
    expect(page.locator("#state")).to_have_text("Ready")


def tap_map(page, point):
    """Taps where the page draws `point`."""
    catch_up(page)
    x, y = ask(page, f"view.toScreen({point.tolist()})")
    page.locator("#map").tap(position={"x": x, "y": y})


def open_floor(rig, away_from=None):
    points = rig.world.points(rig.world.reachable())
    points = points[rig.world.clearance(points) > 0.65]
    if away_from is None:
        return points[rig.world.clearance(points).argmax()]
    return points[np.linalg.norm(points - away_from, axis=1).argmax()]


def test_tapping_the_floor_and_then_a_place_takes_the_robot_there(page, rig):
    tap(page, "Find itself")
    told(page, "knows where it is")
    expect(page.locator("#sonar")).to_be_visible()
    home = open_floor(rig)
    for goal in home, open_floor(rig, home):
        before = rig.world.travelled
        tap_map(page, goal)
        expect(page.locator("#offer")).to_contain_text("Go here?")
        assert rig.world.travelled == before
        tap(page, "Go")
        told(page, "Arrived")
        assert math.dist(rig.world.pose[:2], goal) < 0.25
        if goal is home:
            page.get_by_label("Place name").fill("desk")
            tap(page, "Save place")
            told(page, "Saved desk")
            expect(page.locator("#place-list")).to_contain_text("desk")
    tap_map(page, home)
    expect(page.locator("#offer")).to_contain_text("Go to desk?")
    tap(page, "Go")
    told(page, "Arrived")
    assert math.dist(rig.world.pose[:2], home) < 0.3


def test_a_route_is_driven_taught_run_and_deleted(page, rig):
    rig.call("goto.pose", **dict(zip("xy", open_floor(rig).tolist(), strict=True)))
    catch_up(page)
    tap(page, "Routes", "tab")
    page.get_by_label("Route name").fill("tour")
    tap(page, "Teach")
    expect(page.locator("#teaching")).to_be_visible()
    start = rig.world.pose.copy()
    for name in "Forward", "Turn left":
        tap(page, name)
        expect(page.locator("#sense")).to_be_enabled()
    assert between(start, rig.world.pose) == pytest.approx([0.25, 0, math.radians(30)], abs=0.06)
    end = rig.world.pose.copy()
    tap(page, "Finish")
    told(page, "Saved the route tour")
    rig.call("move", turn=2.0)
    catch_up(page)
    tap(page, "Run tour")
    told(page, "Arrived")
    assert between(end, rig.world.pose) == pytest.approx([0, 0, 0], abs=0.25)
    tap(page, "Delete tour")
    assert rig.call("route.list")["routes"]
    tap(page, "Delete tour")
    expect(page.locator("#route-list li")).to_have_count(0)


def test_a_zone_is_stored_where_it_was_drawn(page, rig):
    tap(page, "Zones", "tab")
    corners = open_floor(rig) + np.array([[0.5, 0.5], [1, 0.5], [1, 1]])
    tap(page, "Zoom in")
    for corner in corners:
        tap_map(page, corner)
    page.get_by_label("Zone name").fill("stairs")
    tap(page, "Save zone")
    expect(page.locator("#zone-list")).to_contain_text("stairs")
    assert rig.call("zone.list")["zones"]["stairs"] == pytest.approx(corners, abs=0.03)
    for corner in corners[:2]:
        tap_map(page, corner)
    page.get_by_label("Zone name").fill("stairs")
    tap(page, "Save zone")
    expect(page.locator("#offer")).to_contain_text("already a zone named stairs")
    assert len(rig.call("zone.list")["zones"]["stairs"]) == 3
    tap(page, "Replace")
    expect(page.locator("#zone-list")).to_contain_text("line")
    rig.call("zone.delete", name="stairs")
    expect(page.locator("#zone-list li")).to_have_count(0)


def test_a_place_is_replaced_only_after_asking(page, rig):
    rig.call("place.save", name="door")
    for answer in "Cancel", "Replace":
        catch_up(page)
        page.get_by_label("Place name").fill("door")
        scans = rig.world.scans
        tap(page, "Save place")
        expect(page.locator("#offer")).to_contain_text("already a place named door")
        catch_up(page)
        assert rig.world.scans == scans
        tap(page, answer)
    told(page, "Saved door")


def test_what_a_user_types_stays_text(page):
    page.get_by_label("Place name").fill("<b id=made>desk</b>")
    tap(page, "Save place")
    expect(page.locator("#message")).to_contain_text("<b id=made>desk</b>")
    assert page.locator("#made").count() == 0


@pytest.mark.parametrize("size", [(320, 520), (740, 340), (1400, 900)])
def test_stop_is_in_view_on_every_tab(page, size):
    page.set_viewport_size({"width": size[0], "height": size[1]})
    for tab in page.get_by_role("tab").all():
        tab.tap()
        expect(page.locator("#stop")).to_be_in_viewport(ratio=1)
        assert page.evaluate("document.body.scrollWidth") <= size[0]


@pytest.mark.parametrize("ending", ["stop", "close"])
def test_stop_or_closing_the_page_ends_its_job(page, rig, ending):
    rig.device.trouble.delay = 1.0
    tap(page, "Learn")
    expect(page.locator("#state")).to_have_text("Learning the floor")
    expect(page.locator("#sense")).to_be_disabled()
    with rig.client() as client:
        events = client.events()
        next(events)
        tap(page, "Stop") if ending == "stop" else page.close()
        ended = next(event for event in events if event["type"] == "job")
    assert ended["error"]["kind"] == "stopped"


def test_faults_show_and_the_page_outlasts_a_restart_of_the_daemon(page, rig):
    rig.device.unplug()
    expect(page.locator("#fault")).to_contain_text(str(rig.folder))
    tap(page, "Health", "tab")
    expect(page.locator("#fault-list")).to_contain_text("port_")
    rig.stop()
    expect(page.locator("#state")).to_have_text("Not connected")
    rig.device.plug()
    rig.start()
    expect(page.locator("#state")).to_have_text("Ready")
    expect(page.locator("#fault")).to_be_hidden()
