import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import api_page
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(<!-- [^\n]* -->\n)?```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def words(text):
    """Figures may differ in their last digits from one processor to another."""
    return re.findall(r"[A-Za-z_]{2,}", text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_and_snippets_in_the_docs_run(page, cli, monkeypatch, capsys):
    """A block is left out only under a comment that calls it slow or in need of ROS."""
    shutil.copytree(ROOT / "examples", "examples")
    monkeypatch.setattr(sys, "path", list(sys.path))
    text, names, printed = page.read_text(), {}, ""
    for mark, language, code in BLOCK.findall(text):
        if mark:
            assert re.match("<!-- (slow|needs ROS)", mark)
        elif language == "output":
            assert words(code) == words(printed)
        elif language == "python":
            exec(compile(code, page.name, "exec"), names)
            printed = capsys.readouterr().out
        elif language == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                program, *arguments = shlex.split(line, comments=True)
                if program == "python":
                    monkeypatch.setattr(sys, "argv", arguments)
                    runpy.run_path(arguments[0], run_name="__main__")
                else:
                    code, printed, error = cli(*arguments)
                    assert (program, code) == ("nogo", 0), (line, error)
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists()
    if page.stem == "tutorial-policy":
        assert names["result"].forbidden_places == [(2, 3)] and "broken 0 times" in printed


def test_the_api_reference_is_that_of_the_docstrings():
    assert api_page.PAGE.read_text("utf-8") == api_page.text(), "Run python scripts/api_page.py"
