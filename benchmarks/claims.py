"""The claims of the paper's section 6.1, with its plug-in estimate, over many seeds."""

import sys

import polars as pl
from common import header, row, run_parts

import nogo
from nogo.evaluate.compare import PAPER_STRATEGIES
from nogo.evaluate.comparison import confidence_interval
from nogo.evaluate.reproduce import TUNED_SCALE, tuned_pcse
from nogo.worlds.maps import GRIDWORLDS

SEEDS, TUNING = 15, range(100, 104)
SCALES, SLACKS = (1, 1e-5, 1e-6, 1e-7), (-0.5, 0, 0.1, 0.5, 1)


def scored(strategies, seeds, **options):
    options |= {"budget": 10_000, "points": 40, "estimate": "plug-in"}
    result = nogo.compare(list(GRIDWORLDS), strategies=strategies, seeds=seeds, **options)
    return result.table.group_by("problem", "strategy", "seed").agg(
        f1=pl.col("f1").mean(),
        wgiou=pl.col("wgiou").last(),
        matched=((pl.col("return") / pl.col("expert_return") - 1).abs().last() < 0.05)
        & ((pl.col("cost") - pl.col("expert_cost")).last() < 0.01),
    )


def sweep():
    strategies = [nogo.PCSE(reward_slack=slack) for slack in SLACKS]
    header("confidence_scale", *(f"slack {slack}" for slack in SLACKS))
    for scale in SCALES:
        runs = scored(strategies, TUNING, confidence_scale=scale)
        row(scale, *(f"{runs.filter(strategy=s.name)['f1'].mean():.3f}" for s in strategies))


def strategies():
    tuned = scored([tuned_pcse()], SEEDS, confidence_scale=TUNED_SCALE)
    runs = pl.concat([scored(PAPER_STRATEGIES, SEEDS), tuned])

    def with_interval(values):
        mean, _, high = confidence_interval(values)
        return f"{mean:.3f} ± {high - mean:.3f}"

    for title, column, show in (
        ("mean F1 over the run", "f1", with_interval),
        (
            "runs that end at the expert's return and cost",
            "matched",
            lambda values: f"{sum(values)} of {SEEDS}",
        ),
        ("final WGIoU", "wgiou", lambda values: f"{confidence_interval(values)[0]:.2f}"),
    ):
        header(title, *GRIDWORLDS)
        for name in (tuned_pcse().name, *PAPER_STRATEGIES):
            row(
                name,
                *(
                    show(runs.filter(problem=world, strategy=name)[column].to_list())
                    for world in GRIDWORLDS
                ),
            )


if __name__ == "__main__":
    run_parts({"sweep": sweep, "strategies": strategies}, sys.argv[1:])
