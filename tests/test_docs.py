"""The manual's examples run, its links lead somewhere, and it names everything public."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

import ogive
from ogive.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    text, names = page.read_text("utf-8"), {}
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        for command in (
            re.findall(r"(?:^|bin/)ogive (.*)", code.replace("\\\n", ""), re.MULTILINE)
            if language == "sh"
            else ()
        ):
            assert main(shlex.split(command, comments=True)) == 0
    for picture in tmp_path.glob("*.png") if "OGIVE_PICTURES" in os.environ else ():
        shutil.copy(picture, ROOT / os.environ["OGIVE_PICTURES"])
    for link in re.findall(r"\]\(([^):#]+)[)#]", text):
        assert (page.parent / link).exists()


def test_the_reference_names_everything_public():
    text = (ROOT / "docs/api.md").read_text("utf-8")
    for name in (*ogive.__all__, *ogive.plot.__all__, *ogive.textbook.__all__):
        assert f"{name}`" in text
