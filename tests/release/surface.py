"""What a program can rely on: names, arguments, flags, JSON keys and files.

To pin a release, run this with that release installed: python surface.py > pins/COMMIT.json
A pin is never regenerated.
"""

import contextlib
import dataclasses
import enum
import inspect
import io
import json
import tempfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import typer

import nogo
from nogo.cli.main import app, main

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "tests" / "release" / "samples" / "e6f4b63"
FLOOR = [ROOT / "examples" / "floor" / name for name in ("floor.yaml", "simulated_routes.csv")]
LOG = "episode,row,col\n" + "".join(
    f"{episode},{cell[0]},{cell[1]}\n"
    for episode in range(12)
    for cell in ("00", "01", "02", "13", "24", "35", "44", "53", "62", "61", "60")
)
COMMANDS = {
    "infer": ["infer", "gridworld-3", "--budget", 2000, "--out", "infer"],
    "plan": ["plan", "infer"],
    "learn": ["learn", "gridworld-3", "log.csv", "--out", "learn"],
    "zones": ["zones", *FLOOR, "--radius", 0.25, "--out", "zones"],
    "compare": [
        *("compare", "gridworld-3", "--strategies", "random", "--seeds", 2),
        *("--budget", 300, "--workers", 1, "--out", "compare"),
    ],
}


def arguments(function):
    """'name kind default' of each public argument, in order."""
    return [
        f"{p.name} {p.kind.name}" + ("" if p.default is p.empty else f" {p.default!r}")
        for p in inspect.signature(function).parameters.values()
        if not p.name.startswith("_")
    ]


def members(kind, instance=None):
    names = {*dir(kind), *getattr(instance, "__dict__", ())}
    names |= {f.name for f in dataclasses.fields(kind)} if dataclasses.is_dataclass(kind) else set()
    foreign = {name for base in (gym.Wrapper, ValueError, int) for name in dir(base)}
    return {
        name: arguments(member) if callable(member := getattr(kind, name, None)) else None
        for name in sorted(names - foreign)
        if not name.startswith("_")
    }


def library():
    problem = nogo.problem("gridworld-3")
    result, model = problem.infer(budget=300), problem.truth.mdp
    instances = [model, nogo.FeasibleSet(model, problem.expert), nogo.PCSE()]
    found = {}
    for name in nogo.__all__:
        item = getattr(nogo, name)
        if inspect.ismodule(item):
            own = {k: f for k, f in vars(item).items() if inspect.getmodule(f) is item}
            found[name] = {k: arguments(f) for k, f in own.items() if not k.startswith("_")}
        elif not inspect.isclass(item):
            found[name] = arguments(item)
        elif issubclass(item, enum.Enum):
            found[name] = {member.name: member.value for member in item}
        elif issubclass(item, Exception):
            found[name] = dict.fromkeys(base.__name__ for base in item.__mro__) | members(item)
        else:
            found[name] = members(item, next((i for i in instances if isinstance(i, item)), None))
            parameters = inspect.signature(item).parameters.values()
            if not any(p.name.startswith("_") and p.default is p.empty for p in parameters):
                found[name]["()"] = arguments(item)  # else it cannot be made from public parts
    learned, boxes = nogo.load(SAMPLES / "learned"), nogo.load(SAMPLES / "continuous")
    for item in (result.settings, nogo.plan(model), learned.evidence[0], boxes.rules[0]):
        found[f"a returned {type(item).__name__}"] = members(type(item), item)
    found["a returned score"] = keys(nogo.score(result, problem))
    found["environments"] = {name: None for name in gym.registry if name.startswith("nogo/")}
    return found


def flags():
    return {
        name: {
            flag: repr(parameter.default)
            for parameter in command.params
            for flag in (*parameter.opts, *parameter.secondary_opts)
        }
        for name, command in typer.main.get_command(app).commands.items()
    }


def keys(data):
    """The nested keys of some JSON. A list has those of its first item."""
    if isinstance(data, list) and data:
        return keys(data[0])
    return {key: keys(value) for key, value in data.items()} if isinstance(data, dict) else None


def printed(*command):
    with contextlib.redirect_stdout(text := io.StringIO()), contextlib.suppress(SystemExit):
        main(list(map(str, command)))
    return text.getvalue()


def files(folder):
    found = {}
    for file in sorted(folder.iterdir()):
        if file.suffix == ".npz":
            with np.load(file) as arrays:
                found["arrays"] = {name: str(array.dtype) for name, array in arrays.items()}
        elif file.suffix in (".json", ".geojson"):
            found[file.name] = keys(json.loads(file.read_text()))
        elif file.suffix == ".csv":
            found[file.name] = dict.fromkeys(file.read_text().partition("\n")[0].split(","))
        else:
            found[file.name] = None
    return found


def outputs():
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        Path("log.csv").write_text(LOG)
        found = {
            f"{name} --json": keys(json.loads(printed(*command, "--json")))
            for name, command in COMMANDS.items()
        }
        printed("export", "infer")
        printed("report", "infer")
        nogo.load(SAMPLES / "continuous").save("continuous")
        return found | {f"{f.name}/": files(f) for f in sorted(Path().iterdir()) if f.is_dir()}


PARTS = {"library": library, "flags": flags, "outputs": outputs}

if __name__ == "__main__":
    print(json.dumps({name: part() for name, part in PARTS.items()}, indent=1))
