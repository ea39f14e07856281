"""``nogo compare``."""

from typing import Annotated, Any

from typer import Argument, Exit

from nogo.cli import options as opt
from nogo.cli import output


def command(
    problems: Annotated[list[str], Argument(help="Problems as nogo infer takes them.")],
    out: opt.NeededOut,
    strategies: str | None = opt.value(
        "Names or module:name. By default focus and the paper's six.", "A,B"
    ),
    seeds: int = opt.value("How many seeds.", default=5),
    budget: int = opt.value("The steps of each run.", default=10000),
    workers: opt.Workers = None,
    scheduler: str | None = opt.value("Run on this Dask scheduler.", "ADDRESS"),
    shard: str | None = opt.value("Make every N-th run, from the I-th (1 to N).", "I/N"),
    expert: opt.Expert = None,
    gamma: opt.Gamma = None,
    delta: opt.Delta = None,
    margin: opt.Margin = None,
    return_range: opt.ReturnRange = None,
    support: str | None = opt.value("Maps: neighbours declares the possible outcomes."),
    kinds: str | None = opt.value("Maps: neighbours declares that like moves behave alike."),
    deterministic: opt.Deterministic = False,
    optimal: bool = opt.flag("--optimal", "Declare that the expert makes no mistakes."),
    estimate: opt.Estimate = None,
    horizon: opt.Horizon = None,
    start: opt.Start = None,
    goal: opt.Goal = None,
    forbid: opt.Forbid = None,
    slip: opt.Slip = None,
    resume: opt.Resume = False,
    force: opt.Force = False,
    json: opt.Json = False,
) -> None:
    """Compare strategies on problems over seeds, at equal budgets."""
    from nogo.evaluate.compare import SHARD_PATIENCE, compare
    from nogo.evaluate.comparison import Comparison
    from nogo.report import figures, plots
    from nogo.storage.lock import lock_folder
    from nogo.storage.manifest import Manifest

    options = opt.map_options(start, goal, forbid, slip) | opt.drop_unset(
        strategies=strategies and [name.strip() for name in strategies.split(",")],
        return_range=opt.parse_numbers("--return-range", return_range, "LOW,HIGH", float),
        shard=opt.parse_numbers("--shard", shard, "I/N"), workers=workers, scheduler=scheduler,
        expert=opt.experts(expert), gamma=gamma, delta=delta, margin=margin,
        support=support, kinds=kinds,
        deterministic=deterministic, optimal=optimal, estimate=estimate, horizon=horizon,
    )  # fmt: skip
    with output.show_progress("Comparing", out) as update:
        Manifest(out).check(["curves.png"])
        result = compare(
            problems, seeds=seeds, budget=budget, out=out, resume=resume, force=force,
            progress=lambda done, total: update(f"{done} of {total} runs", done, total), **options,
        )  # fmt: skip
        with lock_folder(out, wait=SHARD_PATIENCE):
            if (latest := Comparison.load(out)).runs:  # another shard may have added some
                plots.save(figures.comparison_figure(latest), out / "curves.png")
    if json:
        output.print_json(
            {"ranking": result.ranking, "failures": result.failures, "missing": result.missing}
        )
    else:
        print_ranking(result)
        output.say([f"Saved in {out}: results.csv, ranking.csv and curves.png."])
    if result.failures:
        raise Exit(1)


def print_ranking(result: Any) -> None:
    """One table for each problem."""
    from rich.table import Table
    from rich.text import Text

    from nogo.report import summaries

    for problem in result.settings["problems"]:
        header, *rows = summaries.ranking_table(result, problem)
        table = Table(*header, box=None, padding=(0, 1, 0, 0))
        for row in rows:
            table.add_row(*map(Text, row))
        output.say([problem, table, ""])
    output.say(summaries.comparison_sentences(result))
