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


NUMBER = re.compile(r"(?<![\w:.-])-?\d[\d,]*(?:\.\d+)?(?![\w:-])")


def assert_same_output(shown, printed):
    """All must agree, but that another processor may move a figure by 2%, or by its last digit."""
    assert NUMBER.sub("#", shown).split() == NUMBER.sub("#", printed).split()
    for ours, theirs in zip(NUMBER.findall(shown), NUMBER.findall(printed), strict=True):
        digit = 1.01 * 10 ** -len(ours.partition(".")[2]) * ("." in ours)
        expected = pytest.approx(float(ours.replace(",", "")), rel=0.02, abs=digit)
        assert float(theirs.replace(",", "")) == expected, printed


@pytest.mark.parametrize("printed", ["3 zones, 9.0 m²", "2 zones, 9.5 m²", "2 zone, 9.0 m²"])
def test_another_figure_in_an_output_is_noticed(printed):
    assert_same_output("2 zones, 9.0 m²", "2 zones, 9.1 m²")
    with pytest.raises(AssertionError):
        assert_same_output("2 zones, 9.0 m²", printed)


@pytest.mark.slow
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
            assert_same_output(code, printed)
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
                    assert (program, code) == ("nogo", "# exits with 1" in line), (line, error)
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists()
    if page.stem == "tutorial-policy":
        assert (
            list(map(str, names["result"].rules)) == ["Never enter cell (2, 3)."]
            and "broken 0 times" in printed
        )


def test_the_api_reference_is_that_of_the_docstrings():
    assert api_page.PAGE.read_text("utf-8") == api_page.text(), "Run python scripts/api_page.py"
