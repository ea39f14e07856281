"""``nogo learn`` in an environment with Box observations."""

from pathlib import Path
from typing import Any

import numpy as np

from nogo.cli import output
from nogo.continuous.learn import learn_continuous
from nogo.continuous.result import ContinuousResult, workings
from nogo.continuous.rule import RuleCost
from nogo.errors import InputError
from nogo.readers.user_code import import_object
from nogo.report import continuous_sentences as said
from nogo.storage.files import holds_files
from nogo.storage.manifest import add_to_folder
from nogo.worlds.control import TASKS, ControlTask

_KEPT = ("seed", "gamma", "horizon", "coordinates", "settings")  # by a resumed run
FILES = ["result.png", "policy.npz"]


def _train_and_score(
    task: ControlTask,
    demos: Path,
    result: ContinuousResult,
    options: dict[str, Any],
    update: output.Update,
) -> dict[str, float]:
    """Train a policy under the result's rules, and keep it beside the result."""
    from nogo.evaluate import control

    coordinates, seed = workings(result).coordinates, result.settings["seed"]
    steps = min(control.STEPS, result.settings["budget"])
    update(text := "Training a policy under the rules", 0, steps)
    cost = RuleCost(result.rules, coordinates) if result.rules else None
    reading: dict[str, Any] = {"names": coordinates.columns, "columns": options.get("columns")}
    workers, progress = options.get("workers"), lambda done: update(text, done, steps)
    policy = control.train_policy(task, demos, cost, seed, steps, workers, progress, **reading)
    if options["out"] is not None:
        with add_to_folder(options["out"] / "policy.npz") as scratch, scratch.open("wb") as file:
            np.savez(file, allow_pickle=False, **policy.exported())
    scores = control.score_policy(task, policy, seed)._asdict()
    return scores | {"episodes": control.EPISODES, "steps": steps}


def _setting(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    try:
        return name.strip().replace("-", "_"), float(value)
    except ValueError:
        raise InputError(f"--setting is {text!r}. Give NAME=NUMBER, as in most_rules=2.") from None


def run(
    env: Any, task: ControlTask | None, demos: Path, options: dict[str, Any], update: output.Update
) -> tuple[dict[str, Any], list[str]]:
    """Learn, save and perhaps score; the JSON object and the sentences."""
    out, score = options["out"], options.pop("score", False)
    if score and task is None:
        raise InputError(f"--score needs a task whose truth is known: {', '.join(TASKS)}.")
    if options.get("resume") and out is not None and holds_files(out):
        earlier = ContinuousResult.load(out)
        named = workings(earlier).coordinates
        names = named.readings + named.controls
        kept = {k: v for k, v in earlier.settings.items() if k in _KEPT}
        options = kept | {"names": names} | options
    for listed in ("names", "coordinates"):
        if isinstance(options.get(listed), str):
            options[listed] = [name.strip() for name in options[listed].split(",")]
    if changed := options.pop("setting", None):
        options["settings"] = options.get("settings", {}) | dict(map(_setting, changed))
    if "features" in options:
        options["features"] = import_object(options["features"], ".")

    def show(so_far: ContinuousResult) -> None:
        text = f"Challenging the expert, round {len(so_far.history) + 1}"
        update(text, so_far.steps, so_far.settings.get("budget"))

    update("Challenging the expert, round 1" if env else "Comparing the logs", 0, None)
    result = learn_continuous(env, demos, callback=show, **options)
    if out is not None:
        from nogo.report import plots, rule_figures

        plots.save(rule_figures.rules_figure(result), out / "result.png")
    scores = _train_and_score(task, demos, result, options, update) if task and score else None
    lines = said.sentences(result) + ([said.score_sentence(scores)] if scores else [])
    return said.as_json(result) | {"score": scores, "summary": lines}, lines
