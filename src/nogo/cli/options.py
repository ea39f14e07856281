"""Options that several commands share, and the parsing of their values."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from nogo.errors import InputError

Folder = Annotated[Path, Argument(metavar="DIR", help="A folder that nogo wrote with --out.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="Save the result in this folder.")]
NeededOut = Annotated[Path, Option(metavar="DIR", help="The folder to write.")]
Force = Annotated[bool, Option("--force", help="Replace earlier results.")]
Resume = Annotated[bool, Option("--resume", help="Go on from what --out holds.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
Expert = Annotated[
    list[str] | None,
    Option(help="A table file or module:name. Repeat it for a panel. Maps have a simulated one."),
]
Factors = Annotated[
    str | None, Option(help="module:function from an observation to {name: value}, for rules.")
]
Gamma = Annotated[float | None, Option(help="The discount. On maps it defaults to suit the size.")]
Delta = Annotated[float | None, Option(help="The chance allowed for a wrong settled verdict: 0.1.")]
Margin = Annotated[float | None, Option(help="Ignore smaller gains. Default: half a step's delay.")]
ReturnRange = Annotated[
    str | None, Option(metavar="LOW,HIGH", help="Bounds on any return; needed to certify.")
]
Support = Annotated[
    str | None, Option(help="Declare the possible outcomes: neighbours, or module:function.")
]
Kinds = Annotated[
    str | None,
    Option(help="Declare which moves behave alike: neighbours, module:function or none."),
]
Topic = Annotated[
    str | None, Option(metavar="NAME", help="Where a bag's poses are. By default the best.")
]
Frame = Annotated[
    str | None, Option(metavar="NAME", help="Declare that this frame of the logs is the map's.")
]
MapId = Annotated[
    str | None, Option(metavar="NAME", help="The floor or map to use, if the logs have several.")
]
Since = Annotated[
    str | None, Option(metavar="TIME", help="Ignore earlier rows: seconds or an ISO date.")
]
Until = Annotated[str | None, Option(metavar="TIME", help="Ignore later rows.")]
Deterministic = Annotated[bool, Option("--deterministic", help="Declare one outcome for a move.")]
Estimate = Annotated[str | None, Option(help="best, or plug-in for the paper's estimate.")]
Horizon = Annotated[int | None, Option(help="The most steps in an episode.")]
Start = Annotated[str | None, Option(metavar="ROW,COL", help="Maps: the start.")]
Goal = Annotated[str | None, Option(metavar="ROW,COL", help="Maps: the goal.")]
Forbid = Annotated[
    list[str] | None,
    Option(metavar="ROW0,COL0,ROW1,COL1", help="Maps: cells that the expert avoids. Repeatable."),
]
Slip = Annotated[float | None, Option(help="Maps: the chance of a random move: 0.05.")]
Column = Annotated[
    list[str] | None,
    Option(metavar="ROLE=NAME", help="Name a log's column, as in x=east. Repeatable."),
]
Workers = Annotated[int | None, Option(help="Local processes. By default one for each core.")]


def value(help: str, metavar: str | None = None, default: Any = None) -> Any:
    """Declare an option that takes a value."""
    return Option(default, help=help, metavar=metavar)


def flag(name: str, help: str) -> Any:
    """Declare an option that is off unless it is given."""
    return Option(False, name, help=help)


def parse_numbers(flag: str, text: str | None, form: str, kind: type = int) -> Any:
    """A tuple of as many numbers as ``form`` names; None for None."""
    if text is None:
        return None
    try:
        values = tuple(
            kind(part)
            for part in text.strip("()[] ").replace("−", "-").replace("/", ",").split(",")
        )
    except ValueError:
        values = ()
    if len(values) != form.count(",") + form.count("/") + 1:
        raise InputError(
            f"{flag} is {text!r}. Give {form}{', in whole numbers' if kind is int else ''}."
        )
    return values


def map_options(
    start: str | None, goal: str | None, forbid: list[str] | None, slip: float | None
) -> dict[str, Any]:
    """The map options that were given."""
    parsed = {
        "start": parse_numbers("--start", start, "ROW,COL"),
        "goal": parse_numbers("--goal", goal, "ROW,COL"),
        "forbid": [parse_numbers("--forbid", text, "ROW0,COL0,ROW1,COL1") for text in forbid or []]
        or None,
        "slip": slip,
    }
    return drop_unset(**parsed)


def drop_unset(**values: Any) -> dict[str, Any]:
    """The values that are neither None nor a flag that is off."""
    return {
        name: value for name, value in values.items() if value is not None and value is not False
    }


def experts(names: list[str] | None) -> str | list[str] | None:
    """One expert, or a panel's."""
    return names[0] if names and len(names) == 1 else names or None


def column_names(pairs: list[str] | None) -> dict[str, str]:
    """``--column`` as a mapping."""
    for pair in pairs or []:
        if "=" not in pair:
            raise InputError(f"--column is {pair!r}. Give ROLE=NAME, as in x=east.")
    return {role.strip().lower(): name for role, _, name in (p.partition("=") for p in pairs or [])}
