"""The page in a browser: what is drawn, chosen, saved and printed, against the run's own frames."""

import base64
import io
import json
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from planted_runs import Handicap, planted_run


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
        settle(browser)

    browser.get_log("performance")
    yield visit
    assert browser.get_log("browser") == []
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    asked = {
        each["params"]["request"]["url"] for each in events if each["method"] == "Network.requestWillBeSent"
    }
    assert {address for address in asked if not address.startswith(("data:", "blob:"))} == addresses


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """Nine systems, so that two are grey; errors from under 1% to 40%; and tables too wide for paper."""
    scorings = {name: {"gap": 0.9 + n / 3, "gain": 0.1, "luck": n} for n, name in enumerate("abcdefg")}
    return planted_run(
        tmp_path_factory.mktemp("runs") / "wide",
        {**scorings, "gated": {"gap": 4.4}, "ungated": {"gap": 1.1, "gain": 0.4}},
        corpus={"names": tuple("klmnopqrst"), "sessions": 7, "takes": 80},
        protocol={"test": 1},
        conditions={"noise": {"use": Handicap, "snr_db": [20, 15]}},
        metrics=["eer", "min-dcf", "act-dcf", "cllr", "min-cllr"],
    )


def settle(browser):
    browser.execute_script(
        "return new Promise((done) => setTimeout(done, 50))"
        ".then(() => Promise.all(charts.map((chart) => chart.drawn)))"
    )


def tick(browser, *labels):
    """By keyboard."""
    boxes = {
        box.get_attribute("value"): box for box in browser.find_elements("css selector", "#choice input")
    }
    for label in labels:
        boxes[label].send_keys(" ")
    settle(browser)


def each(browser, selector, expression):
    script = f"return [...document.querySelectorAll(arguments[0])].map((each) => {expression})"
    return browser.execute_script(script, selector)


def systems_in(browser, selector="#section-1 tbody tr"):
    return each(browser, f"{selector}:not([hidden])", "each.dataset.system")


def legend_of(browser, chart):
    return each(browser, f"#{chart} .role-legend-label text", "each.textContent")


def read_off(browser, chart, side, stretch):
    """From pixels to values, as a reader would do it: by the first panel's labelled ticks."""
    ticks = browser.execute_script(
        """const axis = [...document.querySelectorAll(`#${arguments[0]} .role-axis`)]
             .find((each) => each.ariaLabel?.startsWith(arguments[1].toUpperCase() + "-axis"));
           const lines = axis.querySelectorAll(".role-axis-tick line");
           return [...axis.querySelectorAll(".role-axis-label text")]
             .map((label, n) => [label.textContent, lines[n].getBoundingClientRect()[arguments[1]]])""",
        chart,
        side,
    )
    values, pixels = np.transpose([(float(text), pixel) for text, pixel in ticks if text])
    line = stats.linregress(stretch(values), pixels)
    assert len(values) >= 3 and abs(line.rvalue) > 0.9999
    return lambda value: line.intercept + line.slope * stretch(value)


def test_bars_end_at_the_tables_intervals_on_a_log_axis(browser, visit, wide):
    visit(wide)
    tick(browser, "gated", "a")
    assert "log scale" in browser.find_element("id", "by-step").text
    pixel_of = read_off(browser, "by-step", "y", np.log)
    box = "each.getBoundingClientRect()"
    bars = each(browser, "#by-step .bars0_marks line", f"[{box}.bottom, {box}.top]")
    rows = wide.leaderboard(by=["condition", "step"], only=["gated", "a"])
    intervals = 100 * rows.query("condition == 'noise[snr_db=20]'")[["eer_low", "eer_high"]].to_numpy()
    assert (intervals[:, 1] / intervals[:, 0]).max() > 2
    np.testing.assert_allclose(bars, pixel_of(intervals), atol=1.2)

    printed = each(browser, "#section-2 tr:not([hidden]) td:nth-child(-n+7) small", "each.textContent")
    np.testing.assert_allclose([json.loads(f"[{text[1:-1]}]") for text in printed], intervals, atol=0.051)


def test_bars_end_at_the_intervals_where_a_system_makes_no_errors(browser, visit, tmp_path):
    scorings = {"perfect": {"gap": 20}, "good": {"gap": 4.4}, "poor": {"gap": 0.5}}
    run = planted_run(tmp_path / "run", scorings, corpus={"takes": 40}, conditions={"clean": []})
    visit(run)
    assert "square-root scale" in browser.find_element("id", "by-step").text
    pixel_of = read_off(browser, "by-step", "y", np.sqrt)
    box = "each.getBoundingClientRect()"
    bars = each(browser, "#by-step .bars0_marks line", f"[{box}.bottom, {box}.top]")
    intervals = 100 * run.leaderboard(by="step")[["eer_low", "eer_high"]].dropna().to_numpy()
    np.testing.assert_allclose(bars, pixel_of(intervals), atol=1.2)


def test_the_target_rate_is_drawn_where_it_lies(browser, visit, tmp_path):
    protocol = {"dev": 5, "threshold": {"far": 0.2}}
    visit(planted_run(tmp_path / "run", {"a": {"gap": 1}}, protocol=protocol, conditions={"clean": []}))
    [line] = each(browser, "#threshold-far line[stroke-dasharray]", "each.getBoundingClientRect().top")
    assert line == pytest.approx(read_off(browser, "threshold-far", "y", np.asarray)(20), abs=1.2)


def test_a_det_plots_axes_are_probit(browser, visit, wide):
    visit(wide)
    for side in "xy":
        read_off(browser, "det", side, lambda percent: stats.norm.ppf(percent / 100))


def test_two_chosen_methods_can_be_read_off_by_step_and_tested(browser, visit, wide):
    visit(wide)
    grey = list(set(wide.leaderboard()["scoring"]) - set(legend_of(browser, "by-step")))
    assert len(grey) == 2
    tick(browser, "gated", grey[0])
    assert set(systems_in(browser, "tr[data-system]")) == {"gated", grey[0]}
    for chart in ("by-step", "det", "by-severity"):
        assert legend_of(browser, chart) == ["gated", grey[0]]

    rows = wide.leaderboard(by=["condition", "step"], only=["gated", grey[0]])
    drawing, readings = browser.find_element("css selector", "#by-step .drawing"), []
    for _ in range(12):
        drawing.send_keys("\ue014")  # the right arrow
        readings.append(browser.find_element("css selector", "#by-step .reading").text)
    for reading, row in zip(
        readings, rows.query("condition == 'noise[snr_db=20]'").itertuples(), strict=True
    ):
        place, figures = reading.split(": ")
        assert place == f"noise, SNR 20 dB, {row.scoring} at {row.step}"
        numbers = map(float, re.findall(r"[\d.]+", figures.replace("95%", "")))
        assert list(numbers) == pytest.approx(
            [100 * row.eer, 100 * row.eer_low, 100 * row.eer_high], rel=0.006
        )

    expected = wide.compare("gated", grey[0])
    cells = np.reshape(each(browser, ".pair td", "each.textContent"), (len(expected), 5))
    differences = [list(map(float, re.findall(r"[-+][\d.]+", text))) for text in cells[:, 3]]
    np.testing.assert_allclose(differences, 100 * expected.filter(like="difference"), atol=0.051)
    np.testing.assert_allclose(
        [float(p.lstrip("<")) for p in cells[:, 4]], expected["p_corrected"], atol=0.005
    )
    assert browser.find_element("css selector", ".pair output").text.startswith("gated (A) is better than")


def test_pointing_at_a_point_gives_its_interval(browser, visit, ranked):
    from selenium.webdriver import ActionChains

    visit(ranked)
    tick(browser, "poor")
    point = browser.find_element("css selector", "#by-step .points0_marks path")
    ActionChains(browser).scroll_to_element(point).move_to_element(point).perform()
    row = ranked.leaderboard(by=["condition", "step"], only="poor").iloc[0]
    expected = "{:.3g} (95% interval {:.3g} to {:.3g})".format(*100 * row[["eer", "eer_low", "eer_high"]])
    assert expected in browser.find_element("id", "vg-tooltip-element").text


def test_the_choice_holds_after_going_back(browser, visit, ranked, awkward):
    visit(ranked)
    tick(browser, "poor")
    visit(awkward)
    browser.back()
    settle(browser)
    assert each(browser, "#choice :checked", "each.value") == systems_in(browser) == ["poor"]


def test_a_printed_page_keeps_every_column_under_its_heading(browser, visit, wide, tmp_path):
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")
    visit(wide)
    figures = each(browser, ".table:not(.prose) td[data-order]", "each.textContent.trim().split(' ')[0]")
    a4 = browser.execute_cdp_cmd("Page.printToPDF", {"paperWidth": 8.27, "paperHeight": 11.69})
    (tmp_path / "page.pdf").write_bytes(base64.b64decode(a4["data"]))
    text = subprocess.check_output(["pdftotext", "-layout", tmp_path / "page.pdf", "-"], text=True)
    words = text.split()
    assert len(figures) > 200
    assert not [figure for figure in set(figures) if words.count(figure) < figures.count(figure)]
    assert all(title in text for title in ("minCllr", "State", "Worst", "Sessions adapted on"))
    headings = [line for line in text.splitlines() if re.match(r"\s*scoring +step", line)]
    assert len(headings) > 1 and " ".join(headings).count("step") >= 12
    rows = re.compile(r"^ *(?:\d +)?(?:[a-g]|gated|ungated) +\d", re.MULTILINE)
    above = [page[: first.start()] for page in text.split("\f") if (first := rows.search(page))]
    assert len(above) > 2 and all("scoring" in each for each in above)
    assert not browser.find_elements("css selector", ".paper")


def test_saved_files_follow_the_choice(browser, visit, wide, tmp_path):
    from selenium.webdriver.support.wait import WebDriverWait

    visit(wide)
    tick(browser, "gated", "ungated")
    browser.execute_cdp_cmd(
        "Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)}
    )
    for button in browser.find_elements("css selector", "#section-1 .save button, #by-step .save button"):
        button.send_keys("\n")
    WebDriverWait(browser, 20).until(
        lambda _: {".csv", ".tex", ".svg"} == {f.suffix for f in tmp_path.iterdir()}
    )
    saved = {path.suffix[1:]: path.read_text("utf-8") for path in tmp_path.iterdir()}
    table, expected = pd.read_csv(io.StringIO(saved["csv"])), wide.leaderboard(only=["gated", "ungated"])
    assert list(table["scoring"]) == ["gated", "ungated"]
    figures = table[["EER %", "EER % low", "EER % high"]]
    np.testing.assert_allclose(figures, 100 * expected[["eer", "eer_low", "eer_high"]], rtol=1e-5)
    assert list(table["State (bytes)"]) == list(expected["state_bytes"])
    assert re.findall(r"^\d & (\w+) &", saved["tex"], re.MULTILINE) == ["gated", "ungated"]
    assert {"gated", "ungated"} <= set(ElementTree.fromstring(saved["svg"]).itertext())
    assert 'stroke="#0072b2"' in saved["svg"] and 'fill="white"' in saved["svg"]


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


def test_awkward_labels_run_nothing_and_a_phone_keeps_the_names_in_view(browser, visit, awkward):
    visit(awkward, width=360)
    label = "<script>alert(1)</script>"
    tick(browser, label)
    assert systems_in(browser) == legend_of(browser, "by-step") == [label]
    assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
    assert each(browser, "#section-1 .scroll", "(each.scrollLeft = 9999, each.scrollLeft)")[0] > 100
    [left] = each(browser, "#section-1 tr:not([hidden]) td:nth-child(2)", "each.getBoundingClientRect().left")
    assert 0 < left < 100
