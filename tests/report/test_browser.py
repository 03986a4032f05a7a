"""The report in Chromium, on a phone and on a desktop."""

import os
import shutil

import pytest
from matplotlib.colors import to_rgb
from playwright.sync_api import sync_playwright

import mixreg
from mixreg.plots.style import cluster_colour
from mixreg.report.outcome import outcome_of
from mixreg.report.page import write_page

COLUMNS = ["<script>alert(1)//", "=1+1", r"$\frac$", "人口（千人）"]
ROWS = ["<img src=x onerror=alert(1)>", "東京", r"$\sqrt$", "</svg>&amp;"]


@pytest.fixture(scope="module")
def browser():
    program = os.environ.get("MIXREG_BROWSER") or shutil.which("chromium")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no chromium; set MIXREG_BROWSER")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    table = mixreg.datasets.load("USairpollution")
    table.columns = [*COLUMNS, *table.columns[4:-1], "a_name_without_any_break_" * 4]
    table.index = [*ROWS, *table.index[4:]]
    path = tmp_path_factory.mktemp("report") / "report.html"
    mixreg.write_report(mixreg.HClust(3, standardize=True).fit(table), path)
    return path


@pytest.fixture(scope="module", params=[360, 1280])
def page(request, browser, report):
    page = browser.new_page(viewport={"width": request.param, "height": 800})
    page.events = []
    page.on("request", lambda r: r.url == report.as_uri() or page.events.append(r.url))
    for event in ("dialog", "pageerror", "console"):
        page.on(event, lambda happening: page.events.append(happening))
    page.goto(report.as_uri())
    return page


def plot(page, title):
    return page.get_by_role("img", name=title, exact=True)


def test_it_fetches_and_runs_nothing(page):
    assert page.events == []
    assert page.locator("script, img[src=x]").count() == 0


def test_it_fits_the_window(page):
    width = page.viewport_size["width"]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    plots = page.locator(".plot").all()
    assert len(plots) == 7
    for each in plots:
        box = each.bounding_box()
        assert min(box["width"], box["height"]) > 100
        assert width < 400 or box["x"] + box["width"] <= width


def test_the_finding_and_its_picture_come_first_and_the_members_last(page):
    assert plot(page, "Dendrogram").bounding_box()["y"] < 500
    assert page.locator("section").last.get_attribute("id") == "members"


@pytest.fixture(scope="module")
def wide_report(tmp_path_factory):
    """Thirteen criteria, intervals, and long names; and 25 clusters across."""
    table = mixreg.datasets.load("cheating").dropna()
    classes = mixreg.LatentClass([1, 2], n_init=5).fit(table, covariates="GPA")
    classes.name_classes(["Students who never cheated", "Cheated_in_more_ways_than_one_" * 2])
    folder = tmp_path_factory.mktemp("wide")
    mixreg.write_report(classes, folder / "classes.html")
    fit = mixreg.KMeans(25, n_init=1).fit(mixreg.datasets.load("faithful"))
    outcome = outcome_of(fit, fit.data_, "clusterer")
    write_page(folder / "clusters.html", outcome, [])
    return folder


@pytest.mark.parametrize("width", [320, 500, 718, 1280])
@pytest.mark.parametrize(("name", "last"), [("classes", "identified"), ("clusters", "25")])
def test_no_table_is_clipped(browser, wide_report, name, last, width):
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.emulate_media(media="print" if width == 718 else "screen")  # A4 within its margins.
    page.goto((wide_report / f"{name}.html").as_uri())
    assert page.locator(f'td[data-label$=" {last}"]').first.is_visible()
    hidden = "all => all.filter(e => e.scrollWidth > e.clientWidth).map(e => e.innerText)"
    assert page.locator(".frame, html").evaluate_all(hidden) == []


def test_no_figure_is_broken_across_lines(page):
    count = """cell => { const text = new Range(); text.selectNodeContents(cell);
        return text.getClientRects().length }"""
    assert {cell.evaluate(count) for cell in page.locator("#result td.number").all()} == {1}


def test_names_stay_text(page):
    assert set(ROWS) <= set(plot(page, "Dendrogram").locator("text").all_text_contents())
    assert set(COLUMNS) <= set(plot(page, "Box plots").locator("text").all_text_contents())
    assert set(COLUMNS) <= set(page.locator("#tables th").all_text_contents())
    members = page.locator("#members").inner_text()
    assert all(name in members for name in ROWS)


def test_a_cluster_keeps_its_colour(page):
    colours = [cluster_colour(number).lower() for number in (1, 2, 3)]
    swatches = page.locator(".swatch").evaluate_all("all => all.map(e => e.style.background)")
    assert swatches == [f"rgb{tuple(round(255 * part) for part in to_rgb(c))}" for c in colours]
    for title in ("Box plots", "Profiles", "The clusters in two dimensions", "Silhouettes"):
        markup = plot(page, title).inner_html()
        assert sorted(colours, key=markup.index) == colours, title


def test_every_link_has_its_section(page):
    targets = page.locator("nav a").evaluate_all("all => all.map(a => a.hash)")
    assert [page.locator(target).count() for target in targets] == [1] * 6
