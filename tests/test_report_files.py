"""The files that a report writes, opened with the programs that read them."""

import csv
import shlex
import shutil
import subprocess
import sys

import pytest
from markdown_it import MarkdownIt
from PIL import Image
from playwright.sync_api import sync_playwright

from fewbench.report.command import report
from fewbench.report.formats import one_line
from tests.command import program
from tests.records import HOSTILE, fail, write


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """A hundred methods, some with names that would be code, on two tracks."""
    folder = tmp_path_factory.mktemp("report")
    names = [*HOSTILE, *(f"method_{index}" for index in range(100 - len(HOSTILE)))]
    for index, name in enumerate(names):
        write(folder, name, 0.8 - index / 250, command=["shot=1"])
        if index != 7:
            write(folder, name, 0.55 + index / 250, shot=5, command=["shot=5"])
    fail(folder, "diverges")
    write(folder, "adapter", track="adaptation", data=HOSTILE[1], backbone=HOSTILE[3], shot=0)
    report([f"results_dir={folder}", f"out={folder}/out"])
    return folder / "out"


def test_markdown_shows_names_as_they_are(out):
    tokens = MarkdownIt("commonmark").enable("table").parse((out / "leaderboards.md").read_text())
    inline = [token.children for token in tokens if token.type == "inline"]
    plain = [parts[0].content for parts in inline if [part.type for part in parts] == ["text"]]
    assert all(one_line(name) in plain for name in HOSTILE)
    assert not any(part.type in ("html_inline", "link_open") for parts in inline for part in parts)


def test_csv_holds_no_formula_and_its_commands_are_quoted(out):
    with (out / "leaderboards.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 2 * 101 + 1 and rows[0]["method"] == "'=1+1"
    assert shlex.split(rows[5]["command"])[1] == f"method={HOSTILE[5]}"


def test_figures_are_pictures_and_repeat_byte_for_byte_in_other_processes(out, monkeypatch):
    monkeypatch.setattr("fewbench.report.figures.FIGURES_A_WORKER", 1)
    report([f"results_dir={out.parent}", f"out={out.parent}/again"])
    assert Image.open(out / "figures/glyphs-inductive.png").width > 1000
    assert (out / "figures/glyphs-inductive.pdf").read_bytes().startswith(b"%PDF")
    for path in out.rglob("*.*"):
        assert path.read_bytes() == (out.parent / "again" / path.relative_to(out)).read_bytes()


def test_latex_compiles_and_fits_the_page(out, tmp_path):
    shutil.copy(out / "leaderboards.tex", tmp_path)
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}"
    (tmp_path / "paper.tex").write_text(
        preamble + r"\begin{document}\input{leaderboards}\end{document}"
    )
    command = [program("pdflatex"), "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0 and "Float too large" not in done.stdout, done.stdout


def test_a_report_loads_neither_torch_nor_wandb(tmp_path):
    write(tmp_path, "a")
    check = (
        "import sys, fewbench.cli as c; c.main(); assert not {'torch', 'wandb'} & {*sys.modules}"
    )
    arguments = ["report", "results_dir=.", "out=out"]
    subprocess.run([sys.executable, "-c", check, *arguments], cwd=tmp_path, check=True)
    assert (tmp_path / "out/leaderboards.html").exists()


def test_the_page_works_offline_in_a_browser(out):
    chromium = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(offline=True)
        errors, requests = [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address := (out / "leaderboards.html").as_uri())
        names = page.locator("table:visible").first.locator("tbody tr:visible > th")

        assert names.count() == 101 and names.all_text_contents()[: len(HOSTILE)] == HOSTILE
        assert page.locator("figure:visible").count() == 3
        assert page.locator("figure:visible").nth(1).locator(".series").count() == 100
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

        for first in ["method_93", HOSTILE[0]]:  # best first, then worst first
            page.get_by_role("button", name="5-way 5-shot").click()
            assert names.first.text_content() == first
            assert set(names.all_text_contents()[-2:]) == {"method_1", "diverges"}

        page.get_by_label("Filter").fill("METHOD_42 conv4, diver")
        assert names.all_text_contents() == ["method_42", "diverges"]
        assert page.locator("figure:visible").nth(1).locator(".series").count() == 1
        page.locator("tr:visible button.score").nth(1).click()
        command = "fewbench method=method_42 data=glyphs shot=5 seed=0"
        assert page.locator("#command").text_content() == command
        assert page.locator("#diagram circle").count() == 9
        page.get_by_role("button", name="Close").click()

        page.get_by_role("tab", name="adaptation").click()
        assert page.locator(".nothing:visible").count() == 1
        page.get_by_label("Filter").fill("")
        everywhere = page.locator("tbody tr:visible > th").all_text_contents()
        assert everywhere == ["adapter"] * 2  # also in the table of pairs
        assert page.title() == "fewbench leaderboards" and not page.locator("img").count()
        assert not errors and requests == [address]
