"""An environment and an expert, with the truth where it is known."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from nogo.mdp.model import CMDP
from nogo.storage.records import attributes
from nogo.tabular.infer import infer
from nogo.tabular.results.result import Result


@dataclass(frozen=True, eq=False)
class Problem:
    """What `nogo.compare` and the command run on.

    Attributes:
        name: shown in tables and reports.
        make_env: makes a fresh environment.
        expert: as for `nogo.infer`.
        gamma: as for `nogo.infer`.
        return_range: as for `nogo.infer`.
        truth: the true model and cost. Only scoring reads it.
        options: further arguments of `nogo.infer`, such as ``deterministic``.
        exact_expert: an expert who is known to be optimal. While it is ``expert``, runs declare so.
    """

    name: str
    make_env: Callable[[], Any]
    expert: Any = field(repr=False)
    gamma: float
    return_range: tuple[float, float] | None = None
    truth: CMDP | None = field(default=None, repr=False)
    options: dict[str, Any] = field(default_factory=dict)
    exact_expert: Any = field(default=None, repr=False)

    def infer(self, **options: Any) -> Result:
        """Run `nogo.infer` on a fresh environment; ``options`` go before the problem's own."""
        own = attributes(self, "name gamma return_range")
        own["optimal"] = (
            self.expert is self.exact_expert and options.get("gamma", self.gamma) == self.gamma
        )
        env = self.make_env()
        try:
            return infer(env, self.expert, **(own | self.options | options))
        finally:
            getattr(env, "close", lambda: None)()
