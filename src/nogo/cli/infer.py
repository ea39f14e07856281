"""``nogo infer``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from nogo.cli import options as opt
from nogo.errors import InputError

_KEPT_ON_RESUME = (
    "strategy budget seed gamma delta margin return_range deterministic horizon constraint "
    "estimate confidence_scale target_epsilon shown_threshold finite_horizon until"
)


def command(
    problem: Annotated[
        str,
        Argument(
            help="gridworld-1 to -4, point-maze, a map file, a Gymnasium id or module:factory."
        ),
    ],
    strategy: Annotated[
        str | None,
        Option(
            help=(
                "focus, pcse, bear, random, epsilon-greedy, max-entropy, "
                "ucb, uniform or module:name."
            )
        ),
    ] = None,
    budget: Annotated[
        int | None, Option(help="The most steps. By default, until certified.")
    ] = None,
    seed: Annotated[int | None, Option(help="The same seed gives the same result.")] = None,
    expert: opt.Expert = None,
    places: Annotated[
        str | None,
        Option(help="module:function from an observation to its place, or states."),
    ] = None,
    shown_threshold: Annotated[
        float | None,
        Option(help="The share of the likeliest move's probability from which a move is shown."),
    ] = None,
    gamma: opt.Gamma = None,
    delta: opt.Delta = None,
    margin: opt.Margin = None,
    return_range: opt.ReturnRange = None,
    support: opt.Support = None,
    deterministic: opt.Deterministic = False,
    constraint: Annotated[str | None, Option(help="hard or soft.")] = None,
    cost_limit: Annotated[
        float | None, Option(help="Maps: the simulated soft expert's limit.")
    ] = None,
    estimate: opt.Estimate = None,
    confidence_scale: Annotated[
        float | None, Option(help="A factor on the paper's σ. Below 1 voids its guarantee.")
    ] = None,
    target_epsilon: Annotated[
        float | None, Option(help="Also stop when the paper's ε reaches this.")
    ] = None,
    horizon: opt.Horizon = None,
    finite_horizon: Annotated[
        int | None,
        Option(metavar="H", help="Episodes end after H steps; verdicts go by step; γ may be 1."),
    ] = None,
    no_share_steps: Annotated[
        bool, Option("--no-share-steps", help="With a finite horizon: outcomes depend on the step.")
    ] = False,
    until: Annotated[
        str | None, Option(help="certified, or forbidden to settle only what is forbidden.")
    ] = None,
    states: Annotated[
        str | None, Option(help="module:function from an observation to its state.")
    ] = None,
    start: opt.Start = None,
    goal: opt.Goal = None,
    forbid: opt.Forbid = None,
    slip: opt.Slip = None,
    forbid_at: Annotated[
        str | None,
        Option(metavar="X,Y", help="point-maze: the hidden cell, -1,0 by default, or none."),
    ] = None,
    demos: Annotated[Path | None, Option(metavar="FILE", help="Start from this log.")] = None,
    same_dynamics: Annotated[
        bool, Option("--same-dynamics", help="Declare that the log may enter the certificate.")
    ] = False,
    out: opt.Out = None,
    resume: opt.Resume = False,
    force: opt.Force = False,
    json: opt.Json = False,
) -> None:
    """Explore an environment, ask its expert, and find the forbidden moves."""
    settings = opt.given(
        strategy=strategy, budget=budget, seed=seed, gamma=gamma, delta=delta, margin=margin,
        return_range=opt.numbers("--return-range", return_range, "LOW,HIGH", float),
        support=support, deterministic=deterministic, constraint=constraint, estimate=estimate,
        confidence_scale=confidence_scale, target_epsilon=target_epsilon, horizon=horizon,
        demos=demos, same_dynamics=same_dynamics, resume=resume, places=places,
        shown_threshold=shown_threshold, finite_horizon=finite_horizon, until=until, states=states,
    ) | ({"share_steps": False} if no_share_steps else {})  # fmt: skip
    world = opt.map_options(start, goal, forbid, slip) | opt.given(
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


def _stored_settings(out: Path) -> dict[str, Any]:
    from nogo.tabular.results.result import Result

    run = Result.load(out).run
    kept = {name: getattr(run.known.settings, name) for name in _KEPT_ON_RESUME.split()}
    if run.known.settings.support and run.about.grid is not None:
        kept["support"] = "neighbours"
    return opt.given(**kept)


def _finite(
    name: str,
    world: dict[str, Any],
    settings: dict[str, Any],
    out: Path | None,
    force: bool,
    json: bool,
) -> None:
    from nogo.cli import output
    from nogo.evaluate.scores import score
    from nogo.readers.user_code import is_reference, referent
    from nogo.report import sentences
    from nogo.storage.files import is_taken
    from nogo.storage.lock import claimed
    from nogo.tabular.inference.knowledge import Knowledge
    from nogo.worlds.lookup import named_problem

    with output.working("Setting up", out) as update, claimed(out, ["result.png"]):
        if out is not None and settings.get("resume") and is_taken(out):
            settings = _stored_settings(out) | settings
        shared = {
            key: settings[key] for key in ("gamma", "constraint", "horizon") if key in settings
        }
        problem = named_problem(name, **world, **shared, steps=settings.get("finite_horizon"))
        for key in ("strategy", "support", "places", "states"):
            if is_reference(settings.get(key)):
                settings[key] = referent(settings[key])

        def watch(known: Knowledge) -> None:
            total, left = int(known.counts.open_moves.sum()), int(known.settled.undecided.sum())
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
    output.say(sentences.run_sentences(result))
    output.say([] if scores is None else [sentences.score_sentence(scores)])
    output.say([f"Saved in {out}. For the evidence, run: nogo report {out}"] if out else [])
