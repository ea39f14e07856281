"""The parts that pages share: pictures within the file, tables, and the meaning of terms."""

import base64
import io
import re
from typing import Any, NamedTuple

from matplotlib.figure import Figure
from PIL import Image

Page = dict[str, Any]

_DPI = 170  # sharp on a phone
TERMS = {
    "move": "an action in a state",
    "gain": "how much more a move would earn than the expert does from the same state",
    "margin": "the gain below which a move is not reported, so that ties do not count",
    "settled": "proved by the samples, at the run's confidence. Any other verdict is an estimate",
    "certified": "said of a run in which every move is settled",
    "forbidden": "said of a move that gains, and that a rule explains",
    "unexplained": "said of a move that gains, and that no rule explains",
    "banned": "left out by masks, costs and plans: these two, and all else that breaks a rule",
    "place": "the part of a state that your function places returns. Rules are about entering one",
    "mistake": "an expert's move that breaks a rule, or that a move to an allowed place beats",
    "log-likelihood gain": "how much better the log is explained with a constraint, in nats",
    "leg": "a stretch of a trip that is driven towards one destination",
    "route": "legs that follow one another closely. It counts once, however often it is driven",
    "berth": "the distance that the vehicle's centre keeps from what it avoids",
    "challenger": "a policy that was trained to beat the expert",
    "price": "what breaking a rule earns, beyond the best policy that keeps it",
}


class Table(NamedTuple):
    """``about`` says how to read it."""

    title: str
    about: str
    header: list[str]
    rows: list[list[str]]


def terms(names: str) -> dict[str, str]:
    """The meanings of these words."""
    return {name: TERMS[name] for name in re.findall(r"(?:log-likelihood )?\w+", names)}


def _data_url(data: io.BytesIO) -> str:
    return f"data:image/png;base64,{base64.b64encode(data.getvalue()).decode()}"


def image_url(image: Image.Image) -> str:
    """The image as text."""
    image.save(data := io.BytesIO(), "PNG")
    return _data_url(data)


def picture(title: str, figure: Figure) -> dict[str, str]:
    """A figure for the template's gallery."""
    figure.savefig(data := io.BytesIO(), format="png", dpi=_DPI)
    return {"alt": title, "url": _data_url(data)}
