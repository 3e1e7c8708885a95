"""In Chromium, on screen and on A4, nothing is cut off or overprinted, whatever the names."""

import base64
import itertools
import re
import subprocess
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

from robustda.io import read_training
from robustda.report import write_report

# Patterns for the names of classes, variables and rows, and how many classes there are.
NAMES = {
    "similar": (
        "Quercus robur from plot {} of the northern forest reserve",
        "mean_concentration_of_compound_{}_in_micrograms_per_litre",
        "PROJECT-2024-FIELD-{:04}-REPLICATE-FINAL-VERSION",
        15,
    ),
    "japanese": (
        "北海道産の第{}号の特別栽培されたとても長い名前のお米",
        "花びらの長さを測った値その{}ミリメートル単位",
        "試料番号{:04}番の測定記録です",
        4,
    ),
    "capitals": ("WWW MAXIMUM WOMEN'S MEMBERSHIP {} WITHOUT WARRANTY", "WM{}", "W{:04}", 2),
}
A4_WIDTH = round((210 - 2 * 16) / 25.4 * 96)  # pixels between the margins

# Text that leaves its cell, its card or the page, and tables that scroll sideways.
SPILLS = """() => {
  const found = [], range = document.createRange();
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode()); ) {
    range.selectNode(node);
    const text = range.getBoundingClientRect();
    const holder = node.parentElement.closest("td, th, figure, .finding, .typed, body");
    const box = holder.getBoundingClientRect();
    const right = Math.min(box.right, document.documentElement.clientWidth);
    if (text.width && (text.left < box.left - 1 || text.right > right + 1)) found.push(node.data);
  }
  for (const box of document.querySelectorAll(".scroll"))
    if (box.scrollWidth > box.clientWidth + 1) found.push(box.parentElement.id);
  return found;
}"""
# Each picture's box, that of its largest axes, and those of its texts.
BOXES = """() => [...document.querySelectorAll("svg")].map((svg) => {
  const box = (node) => {
    const { left, top, right, bottom } = node.getBoundingClientRect();
    return [left, top, right, bottom];
  };
  const axes = [...svg.querySelectorAll("g[id^=axes_] > g[id^=patch_]")].map(box);
  const texts = [...svg.querySelectorAll("text")].map((node) => [node.textContent, box(node)]);
  return { whole: box(svg), axes: Math.max(...axes.map((b) => b[2] - b[0])), texts };
})"""


@pytest.fixture(scope="module", params=NAMES)
def report(request, tmp_path_factory):
    class_name, variable, row_name, n_classes = NAMES[request.param]
    rng, y = np.random.default_rng(0), np.arange(180) % n_classes
    X = 1000 * (rng.normal(size=(180, 6)) + 2 * rng.normal(size=(n_classes, 6))[y])
    X[range(6), range(6)] += 1e5
    y[10:20] = (y[10:20] + 1) % n_classes
    table = pl.DataFrame(X, [variable.format(j) for j in range(6)]).with_columns(
        label=pl.Series([class_name.format(k) for k in y]),
        sample=pl.Series([row_name.format(i) for i in range(180)]),
    )
    path = tmp_path_factory.mktemp("report") / "report.html"
    return path, write_report(read_training(table, "label", id="sample"), path)


@pytest.mark.parametrize(("media", "width"), [("screen", 1200), ("print", A4_WIDTH)])
def test_no_text_leaves_its_box_or_the_page(page, report, media, width):
    page.set_viewport_size({"width": width, "height": 900})
    page.goto(report[0].as_uri())
    page.emulate_media(media=media)
    assert page.evaluate(SPILLS) == []


def test_the_printed_pages_hold_every_number_at_full_size(page, report):
    pdf = report[0].with_suffix(".pdf")
    page.goto(report[0].as_uri())
    page.pdf(path=pdf, prefer_css_page_size=True)
    numbers = {
        word for cell in page.locator("td.number").all_inner_texts() for word in cell.split()
    }
    printed = subprocess.run(["pdftotext", "-bbox", pdf, "-"], capture_output=True, check=True)
    words = list(ElementTree.fromstring(printed.stdout).iterfind(".//{*}word"))
    assert numbers <= {word.text for word in words}
    assert max(float(word.get("xMax")) for word in words) <= (210 - 15) / 25.4 * 72
    # Chromium shrinks a page that is too wide, which would take the type below 7.5 points.
    heights = [float(w.get("yMax")) - float(w.get("yMin")) for w in words if w.text in numbers]
    assert np.median(heights) >= 7.5


def test_in_the_plots_no_text_is_cut_off_overprinted_or_squeezes_the_axes(page, report):
    sources = re.findall(r"svg\+xml;base64,([^\"]+)", report[0].read_text("utf-8"))
    pictures = [base64.b64decode(source).decode() for source in sources]
    page.set_content("".join(svg[svg.index("<svg") :] for svg in pictures))
    drawn = page.evaluate(BOXES)
    assert len(drawn) >= 5
    for picture in drawn:
        left, top, right, bottom = picture["whole"]
        assert right - left < 530 or picture["axes"] < (right - left) / 2  # or it has panels
        assert picture["axes"] > 140
        for text, box in picture["texts"]:
            assert min(box[0] - left, box[1] - top, right - box[2], bottom - box[3]) >= -1, text
        for (first, a), (second, b) in itertools.combinations(picture["texts"], 2):
            overlap = min(a[2], b[2]) - max(a[0], b[0]), min(a[3], b[3]) - max(a[1], b[1])
            assert min(overlap) <= 1, (first, second)
        shortened = [text for text, _ in picture["texts"] if "…" in text]
        assert len(set(shortened)) == len(shortened)
