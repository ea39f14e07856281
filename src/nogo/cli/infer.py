"""``nogo infer``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from nogo.cli import options as opt
from nogo.cli import output
from nogo.errors import InputError

_KEPT_ON_RESUME = (
    "strategy budget seed gamma delta margin return_range deterministic horizon constraint "
    "estimate confidence_scale target_epsilon shown_threshold finite_horizon until optimal"
)


def command(
    problem: Annotated[
        str,
        Argument(
            help="gridworld-1 to -4, point-maze, a map file, a Gymnasium id or module:factory."
        ),
    ],
    strategy: str | None = opt.value(
        "focus, pcse, bear, random, epsilon-greedy, max-entropy, ucb, uniform or module:name."
    ),
    budget: int | None = opt.value("The most steps. By default, until certified."),
    seed: int | None = opt.value("The same seed gives the same result."),
    expert: opt.Expert = None,
    places: str | None = opt.value("module:function from an observation to its place, or states."),
    factors: opt.Factors = None,
    optimal: Annotated[
        bool | None,
        Option(help="Declare that the expert makes no mistakes: every gain is forbidden."),
    ] = None,
    shown_threshold: float | None = opt.value(
        "Ignore the expert's moves below this share of its top one."
    ),
    gamma: opt.Gamma = None,
    delta: opt.Delta = None,
    margin: opt.Margin = None,
    return_range: opt.ReturnRange = None,
    support: opt.Support = None,
    kinds: opt.Kinds = None,
    deterministic: opt.Deterministic = False,
    constraint: str | None = opt.value("hard or soft."),
    cost_limit: float | None = opt.value("Maps: the simulated soft expert's limit."),
    estimate: opt.Estimate = None,
    confidence_scale: float | None = opt.value("Scale the paper's σ; below 1 voids its bound."),
    target_epsilon: float | None = opt.value("Also stop when the paper's ε reaches this."),
    horizon: opt.Horizon = None,
    finite_horizon: int | None = opt.value("End episodes after H steps; γ may be 1.", "H"),
    no_share_steps: bool = opt.flag("--no-share-steps", "Outcomes depend on the step."),
    until: str | None = opt.value("certified, or forbidden to settle only the gains."),
    states: str | None = opt.value("module:function from an observation to its state."),
    start: opt.Start = None,
    goal: opt.Goal = None,
    forbid: opt.Forbid = None,
    slip: opt.Slip = None,
    forbid_at: str | None = opt.value("point-maze: the hidden cell, or none.", "X,Y"),
    demos: Path | None = opt.value("Start from this log.", "FILE"),
    same_dynamics: bool = opt.flag("--same-dynamics", "The log is of this environment."),
    out: opt.Out = None,
    resume: opt.Resume = False,
    force: opt.Force = False,
    json: opt.Json = False,
) -> None:
    """Explore an environment, ask its expert, and find the rules that it keeps."""
    settings = opt.drop_unset(
        strategy=strategy, budget=budget, seed=seed, gamma=gamma, delta=delta, margin=margin,
        return_range=opt.parse_numbers("--return-range", return_range, "LOW,HIGH", float),
        support=support, deterministic=deterministic, constraint=constraint, estimate=estimate,
        confidence_scale=confidence_scale, target_epsilon=target_epsilon, horizon=horizon,
        demos=demos, same_dynamics=same_dynamics, resume=resume, places=places,
        shown_threshold=shown_threshold, finite_horizon=finite_horizon, until=until, states=states,
        factors=factors, kinds=kinds,
    ) | ({"share_steps": False} if no_share_steps else {})  # fmt: skip
    settings |= {} if optimal is None else {"optimal": optimal}
    world = opt.map_options(start, goal, forbid, slip) | opt.drop_unset(
        cost_limit=cost_limit, expert=opt.experts(expert)
    )
    if same_dynamics and demos is None:
        raise InputError("--same-dynamics is about a log. Give it with --demos FILE.")
    if problem == "point-maze":
        from nogo.cli.infer_maze import run

        run(forbid_at, settings | world, out, force, json)
    elif forbid_at is not None:
        raise InputError("--forbid-at is for point-maze. On a map, use --forbid.")
    else:
        _finite(problem, world, settings, out, force, json)


def _stored_settings(out: Path, given: dict[str, Any]) -> dict[str, Any]:
    from nogo.tabular.results.result import Result

    run = Result.load(out).run
    kept = {name: getattr(run.known.settings, name) for name in _KEPT_ON_RESUME.split()}
    if run.known.settings.support and run.about.grid is not None:
        kept["support"] = "neighbours"
    if run.known.settings.kinds == "neighbours":
        kept["kinds"] = "neighbours"
    elif run.known.settings.kinds and "kinds" not in given:
        raise InputError(
            f"The run in {out} had kinds, which it cannot store as a function. Give --support and "
            "--kinds again, or --kinds none to go on without them."
        )
    return opt.drop_unset(**kept) | {"optimal": kept["optimal"]}


def _finite(
    name: str,
    world: dict[str, Any],
    settings: dict[str, Any],
    out: Path | None,
    force: bool,
    json: bool,
) -> None:
    from nogo.evaluate.scores import score
    from nogo.readers.user_code import resolve
    from nogo.report import sentences
    from nogo.storage.files import holds_files
    from nogo.storage.lock import lock_folder
    from nogo.tabular.inference.knowledge import Knowledge
    from nogo.worlds.lookup import load_problem

    with output.show_progress("Setting up", out) as update, lock_folder(out, ["result.png"]):
        if out is not None and settings.get("resume") and holds_files(out):
            settings = _stored_settings(out, settings) | settings
        if settings.get("kinds") == "none":
            del settings["kinds"]
        shared = {
            key: settings[key] for key in ("gamma", "constraint", "horizon") if key in settings
        }
        problem = load_problem(name, **world, **shared, steps=settings.get("finite_horizon"))
        for key in settings.keys() & {
            "strategy",
            "support",
            "kinds",
            "places",
            "states",
            "factors",
        }:
            settings[key] = resolve(settings[key])

        def watch(known: Knowledge) -> None:
            total = int(known.counts.non_expert_moves.sum())
            left = int(known.settled.undecided.sum())
            done = max((total - left) / max(total, 1), known.steps / known.settings.budget)
            update(f"{known.steps:,} steps, {total - left:,} of {total:,} moves settled", done, 1)

        result = problem.infer(**settings, callback=watch, out=out, force=force)
        scorable = problem.truth and not (result.settings.finite_horizon or result.settings.growing)
        scores = score(result, problem) if scorable else None
        if out is not None:
            from nogo.report import figures, plots

            plots.save(figures.verdict_figure(result), out / "result.png")
    if json:
        output.print_json(sentences.run_json(result) | {"scores": scores})
        return
    if result.about.grid is not None:
        from nogo.report.cells import kinds_of

        output.say([output.map_drawing(kinds_of(result), result.about.grid.top_first)])
    output.say(sentences.run_summary(result).lines)
    output.say(
        []
        if scores is None
        else [sentences.score_sentence(scores, has_gains=bool(result.gains.any()))]
    )
    output.say([f"Saved in {out}. For the evidence, run: nogo report {out}"] if out else [])
