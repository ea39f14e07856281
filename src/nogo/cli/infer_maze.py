"""``nogo infer point-maze``."""

from functools import partial
from pathlib import Path
from typing import Any

from nogo.cli import options as opt
from nogo.cli import output
from nogo.continuous.result import ContinuousResult
from nogo.errors import InputError
from nogo.evaluate.maze import infer_maze
from nogo.report import continuous_sentences as said
from nogo.storage.files import holds_files
from nogo.storage.lock import lock_folder
from nogo.worlds.point_maze import HIDDEN

_TAKEN = {"strategy", "budget", "seed", "gamma", "delta", "horizon", "target_epsilon", "resume"}


def run(
    forbid_at: str | None, settings: dict[str, Any], out: Path | None, force: bool, json: bool
) -> None:
    """Infer, save and print."""
    for name in sorted(set(settings) - _TAKEN):
        raise InputError(f"--{name.replace('_', '-')} does not apply to point-maze. Leave it out.")
    hidden = None
    if (forbid_at or "").lower() != "none":
        hidden = opt.parse_numbers("--forbid-at", forbid_at, "X,Y", float) or HIDDEN
    with output.show_progress("Exploring", out) as update, lock_folder(out, ["result.png"]):
        if out is not None and settings.get("resume") and holds_files(out):
            earlier = ContinuousResult.load(out).settings
            settings = {name: value for name, value in earlier.items() if name in _TAKEN} | settings

        def show(so_far: ContinuousResult) -> None:
            update("Exploring", so_far.steps, so_far.settings["budget"])

        training = partial(update, "Training the expert, which is done once")
        result = infer_maze(hidden, training, callback=show, out=out, force=force, **settings)
        if out is not None:
            from nogo.report import plots, rule_figures

            plots.save(rule_figures.rules_figure(result), out / "result.png")
    if json:
        output.print_json(said.as_json(result))
    else:
        output.say(said.sentences(result))
