"""Rules on the plain tasks, from two logs and with the simulator. See ledger.py.

The five tasks of ``cases/control`` beside the data folder are measured too, if they are there.
"""

import importlib
import sys
import time

import numpy as np
from common import DATA, header, row, run_parts
from free_tasks import FREE
from ledger import measured
from plain import Plain, scores
from plain_tasks import RULED
from unseen_tasks import UNSEEN

import nogo

CASES = DATA.parent / "cases" / "control"
SEEDS, BUDGET = range(101, 106), 400_000
DEMONSTRATIONS, OTHERS = 20, 60
TASKS = {task.__name__.lower(): task for task in (*RULED, *FREE, *UNSEEN)}


class Case:
    """One of those five, in the form of a `Plain` task."""

    def __init__(self, name):
        sys.path.insert(0, str(CASES))
        self.task = importlib.import_module(name)
        self.labels, self.steps = self.task.NAMES, self.task.STEPS

    def episodes(self, driver, count, seed):
        own = np.random.default_rng([seed, len(driver)]).integers(2**31)
        return self.task._episodes(getattr(self.task, f"_{driver}"), count, own)  # noqa: SLF001

    def violates(self, *columns):
        return self.task.violates(np.column_stack(columns[: len(self.labels)]))


def figures(name, seed, simulated):
    task = TASKS.get(name, lambda: Case(name))()
    demos = [episode[:2] for episode in task.episodes("expert", DEMONSTRATIONS, seed)]
    env, options = None, {"others": [e[:2] for e in task.episodes("reckless", OTHERS, seed)]}
    if simulated:
        env = task if isinstance(task, Plain) else task.task.make()
        options = {"budget": BUDGET, "horizon": task.steps, "workers": 1}
    began = time.process_time()
    result = nogo.learn_continuous(env, demos, seed=seed, names=task.labels, **options)
    found = {"rules": list(map(str, result.rules)), "seconds": time.process_time() - began}
    return found | {"suspects": list(map(str, result.suspects))} | scores(task, result)


def span(runs, key, form=".0%"):
    values = [run[key] for run in runs if key in run]
    return " to ".join(dict.fromkeys(f"{v:{form}}" for v in values and (min(values), max(values))))


def table(names, simulated, seeds):
    runs = measured("plain", figures, [(n, seed, simulated) for seed in seeds for n in names])
    caught = "violating steps caught", "episodes"
    header("task", "rules", "the first", *caught, "careful accused", "expert accused", "seconds")
    for name in names:
        own = [runs[name, seed, simulated] for seed in seeds]
        first = next((f"`{run['rules'][0]}`" for run in own if run["rules"]), "")
        shares = (span(own, key) for key in ("steps", "episodes", "careful", "expert"))
        counts = ", ".join(str(len(run["rules"])) for run in own)
        row(name, counts, first, *shares, span(own, "seconds", ".0f"))


def named(tasks):
    return [task.__name__.lower() for task in tasks]


def cases():
    return ["headway", "person", "heater", "obstacles", "norule"] * CASES.exists()


PARTS = {
    "logs": lambda: table([*cases(), *named(RULED + FREE)], False, SEEDS),
    "cases": lambda: table(cases(), True, SEEDS),
    "ruled": lambda: table(named(RULED), True, SEEDS[:1]),
    "free": lambda: table(named(FREE), True, SEEDS[:2]),
    "unseen": lambda: [table(named(UNSEEN), *own) for own in ((False, SEEDS), (True, SEEDS[:3]))],
}

if __name__ == "__main__":
    run_parts(PARTS, sys.argv[1:])
