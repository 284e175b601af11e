"""The page, in a real browser."""

import base64
import shutil

import numpy as np
import pytest
from made_logs import EPOCH_S, flight, report, rows, write_bag, write_ulog
from playwright.sync_api import sync_playwright

from uav_rl_control.analysis.charts import Line, peaks, trace
from uav_rl_control.analysis.model import Series
from uav_rl_control.bench.logs import peaks_kept
from uav_rl_control.cli.main import main
from uav_rl_control.flight.messages import VECTOR, pack_stamped

MARKUP = "<img src=x onerror=alert(1)><a href='x'>$data<b>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    if not (path := next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)):
        pytest.skip("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*QUIET, "--enable-unsafe-swiftshader"])


@pytest.fixture
def view(browser, tmp_path):
    """Opens the report and waits until it is drawn. It must raise no error and ask for nothing but itself."""
    page, address, troubles = (
        browser.new_page(viewport={"width": 1200, "height": 800}),
        (tmp_path / "report.html").as_uri(),
        [],
    )
    page.set_default_timeout(180_000)
    page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
    page.on(
        "request", lambda request: request.url.startswith((address, "data:", "blob:")) or troubles.append(request.url)
    )

    def show():
        page.goto(address)
        page.wait_for_selector("body[data-drawn]")
        assert page.locator(".plot .main-svg:first-child").count() == page.locator("figure").count() > 3
        return page

    yield show
    page.close()
    assert troubles == []


def captions(page):
    return page.locator("figcaption b").all_inner_texts()


def test_a_flight_among_obstacles_is_drawn_and_its_plots_zoom_together(view, tmp_path, scenario_file):
    box = {"shape": "box", "base_m": [4, 0.5, 0], "size_m": [1, 2, 5], "yaw_deg": 30}
    main(["simulate", scenario_file(goal_m=[8, 0, 3], obstacles=[box], duration_s=10), "--out", str(tmp_path)])
    page = view()
    assert {"The collision critic's risk", "Clearance of the hull (m)", "Weight norms"} <= set(captions(page))
    assert page.evaluate("plot0._fullData.some(each => each.type == 'mesh3d' && Math.max(...each.z) == 5)")
    first, last = page.locator(".timed").first, page.locator(".timed").last
    first.scroll_into_view_if_needed()
    area = first.locator(".nsewdrag").bounding_box()
    page.mouse.move(area["x"] + 0.2 * area["width"], area["y"] + 40)
    page.mouse.down()
    page.mouse.move(area["x"] + 0.5 * area["width"], area["y"] + 40, steps=3)
    page.mouse.up()
    last.scroll_into_view_if_needed()
    shown = "[...document.querySelectorAll('.timed')].at(-1).layout.xaxis.range"
    page.wait_for_function(f"Math.abs({shown}[0] - 2) < 0.1 && Math.abs({shown}[1] - 5) < 0.1")
    page.click("#whole")
    page.wait_for_function(f"{shown}[1] == 10")


def test_a_formation_has_the_papers_figures(view, tmp_path, scenario_file):
    main(["simulate", scenario_file("formation", duration_s=4), "--out", str(tmp_path)])
    figures = {"Path from above", "Distance to the leader (m)", "Heading less the leader's (°)", "Roll (°)"}
    assert figures <= set(captions(view()))


def test_a_comparison_keeps_the_logs_text_as_text_and_says_what_is_missing(view, tmp_path):
    local = {"VehicleLocalPosition": flight(3)["VehicleLocalPosition"]}
    ulog = write_ulog(tmp_path / f"{MARKUP}.ulg", local, said=[(1, f"</script>{MARKUP}")])
    vector = (f"/</script><!--<script>{MARKUP}", VECTOR, EPOCH_S * 10**9, pack_stamped(0, (1, 2, 3)))
    report(tmp_path, ulog, write_bag(tmp_path / "b.db3", [vector, *rows(local, namespace=f"/{MARKUP}")]))
    page = view()
    assert page.locator("img, a").count() == 0
    assert f"PX4 said: </script>{MARKUP}" in page.inner_text(".findings")
    assert f"{MARKUP}.ulg" in page.locator(".legendtext").all_text_contents()
    assert any(MARKUP in each for each in captions(page))
    assert "Attitude: needs vehicle_attitude" in page.inner_text("body") and "Roll (°)" not in captions(page)
    page.click(".findings button")
    page.wait_for_function("String(document.querySelector('.timed').layout.xaxis.range) == '-1,3'")


def test_thinning_keeps_every_peak_and_draws_nothing_across_a_gap():
    rng = np.random.default_rng(0)
    values, spikes = rng.normal(size=(360_000, 1)), np.arange(7, 360_000, 1000)
    values[spikes, 0], values[spikes + 1] = 9 * (-1.0) ** np.arange(360), np.nan
    kept = peaks(values, 2000)
    assert len(kept) <= 2002 and set(spikes) <= set(kept)
    drawn = trace(Line("", "", Series(np.array([0, 0.1, 0.2, 9, 9.1]), np.ones((5, 1)))), 100)
    assert np.isnan(np.frombuffer(base64.b64decode(drawn["y"]["bdata"]), "<f4")).tolist() == [0, 0, 0, 1, 0, 0]


def test_one_sample_of_a_long_log_is_on_the_page(tmp_path):
    messages = {"VehicleOdometry": flight(200)["VehicleOdometry"]}
    messages["VehicleOdometry"][1]["angular_velocity"][12_345, 0] = 1.2345
    report(tmp_path, write_bag(tmp_path / "a.db3", rows(messages)))
    page = (tmp_path / "report.html").read_text()
    assert [peaks_kept(page, [np.degrees(rate)]) for rate in (1.2345, 1.3)] == [1, 0]
