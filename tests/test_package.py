import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import nogo

ROOT = Path(__file__).parents[1]


def run(*command, **options):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, check=False, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
def test_every_public_name_loads_and_none_needs_an_extra():
    code = (
        "import sys, nogo; early = set(sys.modules); [getattr(nogo, "
        "name) for name in nogo.__all__];"
        "nogo.problem('gridworld-1').infer(budget=100);"
        "print(sorted(early & {'numba', 'scipy'} | {'torch', 'distributed', 'minari'} "
        "& set(sys.modules)))"
    )
    assert run(sys.executable, "-c", code).strip() == "[]"
    assert all(callable(getattr(nogo, name)) for name in nogo.__all__ if name != "paper")


@pytest.mark.slow
def test_it_runs_outside_the_checkout_from_a_wheel_and_from_a_git_url(tmp_path):
    source, pip = (
        tmp_path / "source",
        (sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target"),
    )
    shutil.copytree(ROOT / "src", source / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    who = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for command in (("init", "-q"), ("add", "."), (*who, "commit", "-qm", "Add the source")):
        run("git", *command, cwd=source)
    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, source)
    run(*pip, tmp_path / "wheel", next(tmp_path.glob("*.whl")))
    run(*pip, tmp_path / "git", f"git+{source.as_uri()}")
    packages = [
        {
            f.relative_to(home): f.read_bytes()
            for f in home.rglob("*")
            if f.is_file() and f.suffix != ".pyc"
        }
        for home in (tmp_path / "wheel/nogo", tmp_path / "git/nogo")
    ]
    assert packages[0] == packages[1] and Path("py.typed") in packages[0]
    for home, arguments in (
        ("wheel", ("infer", "gridworld-1", "--slip", 0, "--json", "--out", "run")),
        ("git", ("report", "run")),
    ):
        # -S leaves out the link to the checkout that an editable install adds.
        paths = os.pathsep.join([str(tmp_path / home), sysconfig.get_path("purelib")])
        printed = run(
            sys.executable,
            "-S",
            tmp_path / home / "bin/nogo",
            *arguments,
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": paths, "NUMBA_DISABLE_JIT": "1"},
        )
        assert json.loads(printed)["certified"] if home == "wheel" else "report.html" in printed


@pytest.mark.slow
def test_compiled_code_follows_a_change_in_a_file_that_it_imports(tmp_path):
    """Numba's own cache looks only at the file of the function, and would print 1 twice."""
    (tmp_path / "nogo_user.py").write_text(
        "from nogo.mdp.arrays import kernel\nfrom nogo_limit import LIMIT\n"
        "@kernel\ndef limit(): return LIMIT\n"
    )
    for value in (1, 22):
        (tmp_path / "nogo_limit.py").write_text(f"LIMIT = {value}")
        code = "import nogo_user; print(nogo_user.limit())"
        assert run(sys.executable, "-c", code, cwd=tmp_path) == f"{value}\n"
        assert list(tmp_path.glob("__pycache__/*.nbi")) or "NUMBA_CACHE_DIR" in os.environ
