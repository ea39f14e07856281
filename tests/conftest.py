import json
from typing import NamedTuple

import pytest
from common import DATA

import nogo
from nogo.cli.main import main


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("the outside data is not here")
    return DATA


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def wall():
    return nogo.problem("gridworld-3")


@pytest.fixture(scope="session")
def wall_result(wall):
    return wall.infer(support="neighbours")
