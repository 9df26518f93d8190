"""What a log of calls says about a tool set: what is used, confused, ignored, and chosen to no purpose."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from toolcourse.base import InputError
from toolcourse.evals.stats import Rate
from toolcourse.harness.dispatch import Record
from toolcourse.toolsets.requests import NONE


@dataclass(frozen=True)
class Call:
    """One logged call. `expected` and `helped` are None until someone, or something, has judged it."""

    tool: str
    expected: tuple[str, ...] | None = None
    helped: bool | None = None

    def __post_init__(self) -> None:
        if isinstance(self.expected, str):
            raise InputError(
                f"expected is a tuple of names, such as ({self.expected!r},), or () for no call."
            )
        if self.helped not in (True, False, None):  # a CSV's "False" would count as true
            raise InputError(f"helped is True, False or None, not {self.helped!r}.")

    @classmethod
    def of(
        cls, record: Record, expected: tuple[str, ...] | None = None, helped: bool | None = None
    ) -> "Call":
        """From a toolbox's log. Whether a call helped is never guessed from its outcome."""
        return cls(record.tool, expected, helped)


class Usage:
    """`offered` names every tool on offer, since a log cannot show the ones that were ignored."""

    def __init__(self, offered: Iterable[str], calls: Iterable[Call]) -> None:
        self.offered, self.calls = tuple(offered), tuple(calls)
        if isinstance(offered, str) or not all(isinstance(name, str) for name in self.offered):
            raise InputError("offered is a list of tool names, such as list(toolbox.tools).")
        if not all(isinstance(call, Call) for call in self.calls):
            raise InputError(
                "The log must hold Call objects. Call.of(record) makes one from a toolbox's log."
            )

    @property
    def shares(self) -> dict[str, Rate]:
        """Each tool's share of the calls, busiest first. Names that the model made up are included."""
        counts = Counter(dict.fromkeys(self.offered, 0))
        counts.update(call.tool for call in self.calls)
        return {name: Rate(count, len(self.calls)) for name, count in counts.most_common()}

    @property
    def never_chosen(self) -> list[str]:
        return [name for name, share in self.shares.items() if not share.count]

    @property
    def confused(self) -> dict[tuple[str, str], int]:
        """Wrong calls by (expected, called), commonest first. Of several expected, the first is named."""
        pairs = Counter(
            ((call.expected or (NONE,))[0], call.tool)
            for call in self.calls
            if call.expected is not None and call.tool not in call.expected
        )
        return dict(pairs.most_common())

    @property
    def helped(self) -> dict[str, Rate]:
        """For each tool, the share of its judged calls that helped."""
        return {
            name: Rate.of(call.helped for call in self.calls if call.tool == name and call.helped is not None)
            for name in self.shares
        }

    def too_broad(self, share: float = 0.2, helped: float = 0.5, judged: int = 5) -> list[str]:
        """Tools with at least `share` of the calls, which helped in under `helped` of `judged` or more."""
        if not (0 <= share <= 1 and 0 <= helped <= 1 and judged >= 1):
            raise InputError("share and helped run from 0 to 1, and judged is at least 1.")
        shares = self.shares
        return [
            name
            for name, rate in self.helped.items()
            if shares[name].value >= share and rate.n >= judged and rate.value < helped
        ]

    def __repr__(self) -> str:
        return f"<Usage: {len(self.calls):,} calls, {len(self.offered):,} tools offered>"
