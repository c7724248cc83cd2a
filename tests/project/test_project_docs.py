"""The manual's examples run, its commands parse, and its links lead somewhere."""

import functools
import re
import shlex
import subprocess
import sys
import tomllib
from importlib import import_module
from pathlib import Path

import pytest
import tyro

from upright.cli import COMMANDS

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"```(\w*)\n(.*?)```", re.S)


def blocks(page, *languages):
    found = BLOCK.findall(page.read_text("utf-8"))
    return [code for language, code in found if language in languages]


def pages_with(*languages):
    chosen = [page for page in PAGES if blocks(page, *languages)]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.name)


@pages_with("python")
def test_python_examples_run(page, tmp_path):
    script = tmp_path / "example.py"
    script.write_text("\n".join(blocks(page, "python")), "utf-8")
    result = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pages_with("toml")
def test_toml_examples_parse(page):
    assert all(tomllib.loads(code) for code in blocks(page, "toml"))


def commands():
    for page in PAGES:
        for code in blocks(page, "sh", "bash", "console"):
            for line in code.replace("\\\n", " ").splitlines():
                if match := re.match(r"(?:\$ )?(?:\S*/)?upright (.*?)(?: [>&|].*)?$", line):
                    yield shlex.split(match[1], comments=True)


@pytest.mark.parametrize("arguments", list(commands()), ids=" ".join)
def test_commands_have_the_options_that_the_manual_gives_them(arguments):
    name, *rest = arguments
    module = import_module(f"upright.cli.{COMMANDS[name][0]}")
    function = module.COMMANDS[rest.pop(0)] if hasattr(module, "COMMANDS") else module.main

    def stand_in(*args, **kwargs):
        return "parsed"

    functools.update_wrapper(stand_in, function)
    assert tyro.cli(stand_in, args=rest) == "parsed"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
