"""``nogo learn``."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from nogo.cli import options as opt
from nogo.cli import output
from nogo.errors import InputError

_USUAL: dict[str, Any] = {"goals": "auto", "min_gain": 3.0}
Report = tuple[dict[str, Any], list[Any]]  # the JSON object, and what is printed without it


def command(
    problem: Annotated[
        str,
        Argument(
            help="A built-in gridworld or control task, a map file, a Gymnasium id or "
            "module:factory. A finite environment needs a table P. With --others and no "
            "simulator, give the episodes alone."
        ),
    ],
    demos: Annotated[
        Path | None,
        Argument(help="The episodes: CSV, TSV, Parquet, JSON Lines, Minari or, for Box, .npz."),
    ] = None,
    others: Path | None = opt.value("Box: episodes that break the rules or had none.", "LOG"),
    goals: str = opt.value(
        "model: all episodes seek the problem's goal; ends: each its own last state.",
        default=_USUAL["goals"],
    ),
    min_gain: float = opt.value(
        "The log-likelihood that a constraint must add.", default=_USUAL["min_gain"]
    ),
    factors: opt.Factors = None,
    column: opt.Column = None,
    gamma: opt.Gamma = None,
    start: opt.Start = None,
    goal: opt.Goal = None,
    slip: opt.Slip = None,
    names: str | None = opt.value(
        "Box: names for the observation's numbers, and perhaps the action's.", "X,Y,…"
    ),
    features: str | None = opt.value("Box: a dict of further quantities to limit.", "MODULE:NAME"),
    coordinates: str | None = opt.value("Box: the only names that a rule may use.", "X,Y,…"),
    setting: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=VALUE", help="Box: change one of nogo.ContinuousSettings. Repeatable."
        ),
    ] = None,
    budget: int | None = opt.value("Box: the most steps: 3M, or what fits in the time."),
    minutes: float | None = opt.value("Box: the most time: 10, unless a budget is given."),
    horizon: int | None = opt.value("Box: the most steps in an episode."),
    seed: int | None = opt.value("Box: the same seed and budget give the same result."),
    workers: int | None = opt.value("Box: processes. By default one for each core."),
    score: bool = opt.flag(
        "--score", "Box: on a control task, train a policy under the rules and score it."
    ),
    resume: bool = opt.flag("--resume", "Box: go on from what --out holds."),
    out: opt.Out = None,
    force: opt.Force = False,
    json: opt.Json = False,
) -> None:
    """Learn constraints from recorded episodes."""
    from nogo.storage.lock import lock_folder
    from nogo.worlds.lookup import box_environment

    finite = {"goals": goals, "min_gain": min_gain}
    finite = {name: value for name, value in finite.items() if value != _USUAL[name]}
    finite |= opt.map_options(start, goal, None, slip) | opt.drop_unset(factors=factors)
    box = opt.drop_unset(
        names=names, features=features, budget=budget, minutes=minutes, horizon=horizon, seed=seed,
        workers=workers, score=score, resume=resume, others=others, coordinates=coordinates,
        setting=setting or None,
    )  # fmt: skip
    shared = opt.drop_unset(gamma=gamma, columns=opt.column_names(column) or None)
    if demos is None and others is None:
        raise InputError("Give the problem and then its episodes, or two logs: DEMOS --others LOG.")
    with output.show_progress("Learning"):
        env, task = (None, None) if demos is None else box_environment(problem)
    is_box, demos = env is not None or demos is None, demos or Path(problem)
    for name in finite if is_box else box:
        kind = "has" if is_box else "is for"
        raise InputError(
            f"--{name.replace('_', '-')} does not apply: "
            f"{problem if is_box else 'it'} {kind} Box observations. Leave it out."
        )
    if not is_box:
        with output.show_progress("Learning"), lock_folder(out, ["result.png"], force=force):
            data, lines = _finite(problem, demos, finite | shared, out)
    else:
        from nogo.cli.learn_continuous import FILES, run

        options = box | shared | {"out": out, "force": force}
        with (
            output.show_progress("Learning", out) as update,
            lock_folder(out, FILES),
            env or nullcontext(),
        ):
            data, lines = run(env, task, demos, options, update)
    output.print_json(data) if json else output.say(lines)


def _finite(problem: str, demos: Path, options: dict[str, Any], out: Path | None) -> Report:
    from dataclasses import replace

    from nogo.readers.user_code import resolve
    from nogo.report import summaries
    from nogo.report.cells import kinds_of
    from nogo.tabular.logs.learn import learn
    from nogo.worlds.lookup import MAP_ONLY, load_model

    world = {name: options.pop(name) for name in MAP_ONLY if name in options}
    model, has_goal = load_model(problem, options.pop("gamma", None), **world)
    if not has_goal and options.get("goals", "auto") == "auto":
        options["goals"] = "ends"
    result = learn(model, demos, factors=resolve(options.pop("factors", None)), **options)
    result = replace(result, about=replace(result.about, name=Path(problem).name))
    if out is not None:
        from nogo.report import figures, plots

        result.save(out, force=True)
        plots.save(figures.verdict_figure(result), out / "result.png")
    grid, lines = result.about.grid, summaries.learned_summary(result).lines
    drawing = [] if grid is None else [output.map_drawing(kinds_of(result), grid.top_first)]
    return summaries.learned_json(result), [*drawing, *lines]
