"""The page's figures, its size, and how it behaves in a browser."""

import json
import os
import shutil

import numpy as np
import pytest
from scipy import stats

from adaptbench.report import plots
from adaptbench.report.chart import COLOURS
from adaptbench_plugins.tasks.verification.sections import det_curves
from planted_runs import Handicap, planted_run


def test_curves_show_the_leaderboards_figures(awkward):
    standings, leader = awkward.standings(), awkward.leaderboard()["scoring"][0]

    def curves(plot):
        [chart] = plot(standings)
        return [next(each for each in panel.series if each.name == leader) for panel in chart.panels]

    rows = awkward.leaderboard(by=["condition", "step"]).query("scoring == @leader")
    drawn = np.hstack([(curve.y, *curve.interval) for curve in curves(plots.by_step)])
    np.testing.assert_allclose(drawn.T, 100 * rows[["eer", "eer_low", "eer_high"]])
    [against_snr] = curves(plots.by_severity)
    assert list(against_snr.x) == [10, 15]
    np.testing.assert_allclose(against_snr.y, 100 * rows["eer"].to_numpy().reshape(3, 2)[:0:-1, 1])


def test_normal_scores_give_a_straight_det_curve(tmp_path):
    run = planted_run(tmp_path / "run", {"a": {"gap": 2}}, corpus={"takes": 60}, conditions={"clean": []})
    [chart] = det_curves(run.standings())
    [panel] = chart.panels
    [curve] = panel.series
    middle = (curve.x > 2) & (curve.x < 40)
    expected = stats.norm.cdf(stats.norm.isf(curve.x / 100) - 2)
    np.testing.assert_allclose(curve.y[middle] / 100, expected[middle], atol=0.06)
    assert stats.pearsonr(*panel.traces()[0].line[middle].T).statistic < -0.99


def test_500_cells_stay_small_and_100_systems_legible(tmp_path):
    run = planted_run(
        tmp_path / "run",
        {"a-scorer-with-a-long-name": {"gap": np.linspace(1, 4, 100).round(2).tolist()}},
        corpus={"names": tuple("abcdefg"), "takes": 2},
        conditions={"noisy": {"use": Handicap, "snr_db": [20, 18, 16, 14, 12]}},
        metrics=["eer"],
    )
    assert (run.folder / "report.html").stat().st_size < 1_000_000
    [chart] = plots.by_step(run.standings())
    assert len(chart.legend) == len(COLOURS) + 1
    assert chart.legend[0] == (run.leaderboard()["scoring"][0], 0)
    assert chart.legend[-1] == ("93 other systems", None)


@pytest.fixture(scope="module")
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not program or not driver:
        pytest.skip("needs chromium and chromedriver on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    flags = "headless disable-gpu disable-quic no-first-run disable-sync"
    flags += " disable-background-networking disable-component-update"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)  # else it refuses to run as root
    for flag in flags.split():
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens a run's page. Afterwards, it must have logged nothing and asked for nothing but itself."""
    addresses = set()

    def visit(run, width=1280):
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        addresses.add(address := (run.folder / "report.html").as_uri())
        browser.get(address)

    browser.get_log("performance")
    yield visit
    assert browser.get_log("browser") == []
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    asked = {
        each["params"]["request"]["url"] for each in events if each["method"] == "Network.requestWillBeSent"
    }
    assert {address for address in asked if not address.startswith("data:")} == addresses


def systems_in(browser, selector="#section-1 tbody tr"):
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])]"
        ".filter((each) => getComputedStyle(each).display != 'none').map((each) => each.dataset.system)",
        selector,
    )


def test_columns_sort_both_ways_and_a_failed_system_stays_last(browser, visit, ranked):
    visit(ranked)
    *order, failed = ranked.leaderboard()["scoring"]
    assert systems_in(browser) == [*order, failed]
    _, names, eer, *_ = browser.find_elements("css selector", "#section-1 th button")
    names.click()
    assert systems_in(browser) == ["fragile", "good", "poor", "twin"]
    eer.click()
    assert systems_in(browser) == [*order, failed]
    eer.click()
    assert systems_in(browser) == [*order[::-1], failed]


def test_the_filter_reaches_tables_and_figures(browser, visit, ranked):
    visit(ranked)
    box = browser.find_element("css selector", "input")
    box.send_keys("OO")
    assert systems_in(browser) == ["good", "poor"]
    box.send_keys(" -good")
    assert set(systems_in(browser, "tr[data-system], g[data-system]")) == {"poor"}
    assert browser.find_element("css selector", "output").text.startswith("1 of 4")


def test_awkward_labels_run_nothing_and_a_phone_needs_no_sideways_scrolling(browser, visit, awkward):
    visit(awkward, width=360)
    browser.find_element("css selector", "input").send_keys("<script>")
    assert systems_in(browser) == ["<script>alert(1)</script>"]
    assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
