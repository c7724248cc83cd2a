"""One whole evaluation, by the command, of a trained run, a useless header and the LQR."""

import base64
import contextlib
import io
import json
import re
import shutil
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from matplotlib import rc_context
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright
from rich.console import Console

from upright import train
from upright.cli import main
from upright.evaluation import comparison, verdict
from upright.evaluation.bot_plots import draw_learning
from upright.evaluation.learning import read_learning
from upright.evaluation.plots import STYLE
from upright.evaluation.tables import print_evaluation
from upright.training.bot_curriculum import load_curriculum

HOSTILE = "<b>$é^{$ [red] & co"
LIMP = """#include <stdint.h>
typedef struct { float accel[3], gyro[3]; int32_t ticks[2]; float command[2]; } upright_input_t;
typedef struct { int unused; } upright_state_t;
static void upright_reset(upright_state_t *state) {}
static void upright_step(upright_state_t *s, const upright_input_t *in, float duty[2]) {
  duty[0] = duty[1] = 0;
}
"""


@pytest.fixture(scope="module")
def evaluated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluated")
    default, run = load_curriculum(), folder / HOSTILE
    phase = default.phases[0].updated({"name": HOSTILE, "steps": 1024, "rounds": 1})
    tiny = default.updated(
        {"ppo": {"n_envs": 16, "batch_size": 256}, "phases": [phase.model_dump()]}
    )
    train(curriculum=tiny, out=run, quiet=True)
    (run / "policy.h").write_text("#error a header that nobody named was compiled")
    (folder / "limp.h").write_text(LIMP)
    evaluations, evaluate = [], comparison.evaluate

    def spy(*sources, **options):
        evaluations.append(evaluate(*sources, **options))
        return evaluations[0]

    with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(io.StringIO()) as out:
        patch.setattr(comparison, "evaluate", spy)
        assert main(["eval", str(run), str(folder / "limp.h"), "--robots", "16", "--json"]) == 0
    return run, json.loads(out.getvalue()), evaluations[0]


def test_a_whole_evaluation(evaluated, tmp_path, monkeypatch):
    """One test, so that parallel workers do not each pay for the evaluation."""
    run, data, evaluation = evaluated
    check_the_figures(data)
    check_the_terminal(evaluation)
    check_the_learning_plot(evaluation.controllers[0].entrant.run)
    check_the_page((run / "report.html").read_text("utf-8"))
    check_on_a_phone(run / "report.html")
    assert json.loads((run / "evaluation.json").read_text("utf-8")) == data

    # The first controller sets the exit status, and its run gets the report wherever a link goes.
    latest, first = tmp_path / "latest", shutil.copytree(run, tmp_path / "first")
    latest.symlink_to(first)

    def limp_first(*_, **__):
        latest.unlink()
        latest.symlink_to(run)
        return replace(evaluation, controllers=evaluation.controllers[1:])

    monkeypatch.setattr(comparison, "evaluate", limp_first)
    with pytest.raises(SystemExit, match="3"):
        main(["eval", str(latest)])
    assert "<title>limp.h" in (first / "report.html").read_text("utf-8")

    # A verdict from fewer robots than usual does not stand in for the real one.
    monkeypatch.setattr(verdict, "score", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        verdict.verdict_for(shutil.copytree(run, tmp_path / "copy"))


def check_the_figures(data):
    trained, limp, lqr = data["controllers"]
    assert [one["name"] for one in data["controllers"]] == [HOSTILE, "limp.h", "LQR"]
    assert [one["verdict"]["passed"] for one in data["controllers"]] == [True, False, True]
    assert "compiled" in trained["run_as"]
    for estimate in lqr["scores"].values():
        assert estimate["low"] <= estimate["value"] <= estimate["high"]
        assert estimate["low"] < estimate["high"]
    assert 0.8 < lqr["scores"]["shove"]["value"] < 1.8
    assert 0.015 < lqr["margins"]["delay"]["value"] < 0.1
    assert 0.05 < lqr["margins"]["friction"]["value"] < 0.5

    speeds = dict(zip(*lqr["battery"].values(), strict=True))
    assert speeds[1] == pytest.approx(0.5, abs=0.03)
    assert min(filter(None, speeds.values())) < 0.95 * speeds[1], "it slows before it falls"

    assert limp["scores"]["falls"]["value"] == 1
    assert limp["scores"]["speed_error"]["value"] is None
    assert {margin["value"] for margin in limp["margins"].values()} == {None}
    assert "limp.h beats the LQR on nothing." in data["notes"]
    assert any(note.startswith("The LQR beats limp.h on falls, speed") for note in data["notes"])


def check_the_terminal(evaluation):
    console = Console(file=io.StringIO(), width=140)
    print_evaluation(evaluation, console)
    text = console.file.getvalue()
    assert f"{HOSTILE}: PASS: none of 16" in text
    assert "limp.h: FAIL: 16 of 16" in text
    assert re.search(r"speed error, mm/s +\d.* fell +\d", text)


@rc_context(STYLE)
def check_the_learning_plot(run):
    figure = Figure()
    draw_learning(read_learning(run), figure)
    keys = figure.legends[0].get_texts()
    assert [key.get_text() for key in keys] == ["falls", "speed error", "yaw error", "jitter"]
    figure.draw_without_rendering()
    assert len({round(key.get_window_extent().y0) for key in keys}) == 1


def check_the_page(page):
    tags, words = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = words.append
    parser.feed(page)
    assert f"How {HOSTILE} learned" in words
    assert not {"script", "link", "a"} & {tag for tag, _ in tags}
    sources = [attributes["src"] for _, attributes in tags if "src" in attributes]
    pictures = [base64.b64decode(s.removeprefix("data:image/svg+xml;base64,")) for s in sources]
    assert len(pictures) == 5
    assert all(b"<svg" in picture for picture in pictures)


def check_on_a_phone(report):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 390, "height": 800})
        page.set_default_timeout(180_000)
        page.goto(report.as_uri())
        edges = "cells => cells.map(cell => cell.getBoundingClientRect().right)"
        assert max(page.locator("td, img").evaluate_all(edges)) <= 390


@pytest.mark.parametrize("name", ["report.html", "evaluation.json"])
def test_the_users_own_files_are_not_replaced(name, tmp_path, capsys):
    (tmp_path / name).write_text("mine")
    assert main(["eval", "--out", str(tmp_path)]) == 1
    assert "is not Upright's" in capsys.readouterr().err
    assert (tmp_path / name).read_text() == "mine"


def test_a_header_that_gives_nan_is_named(tmp_path, capsys):
    (tmp_path / "nan.h").write_text(LIMP.replace("= 0;", "= 0.0f / 0.0f;"))
    assert main(["eval", str(tmp_path / "nan.h"), "--out", str(tmp_path)]) == 1
    assert "nan.h: the controller returned a duty that is NaN" in capsys.readouterr().err
    assert not (tmp_path / "report.html").exists()
