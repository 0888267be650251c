"""From comparisons to a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from sesam_cli.datasets.registry import SOURCES
from sesam_cli.errors import listing, span
from sesam_cli.render.tables import TextTable
from sesam_cli.report.panel import Panel
from sesam_cli.report.paper.protocol import WIDTHS

REPRODUCED, PARTLY, NOT_REPRODUCED, NOT_TESTED = (
    "reproduced", "partly reproduced", "not reproduced", "not tested",
)  # fmt: skip
RULES = (
    "Only trials at the paper's settings are evidence: repeats may be fewer, members and epochs "
    "may not. On a dataset, two methods' paired difference is averaged over the label counts. "
    "One is ahead or behind if the 95% interval over repeats excludes 0, and they are level "
    'otherwise; a level result contradicts nothing. "Comparable", "similar" and "enough" mean a '
    'mean difference within ± 0.01; "most of the time" and "generally" mean in over half of the '
    "cases. Any other claim is reproduced if something supports it and nothing contradicts it, "
    "partly reproduced if both happen, and not reproduced if it is only contradicted. The rank "
    "tests were made over nine datasets: with fewer, a failure to reject is no evidence against "
    "them, and leaves them partly reproduced at best."
)


class Side(IntEnum):
    AGAINST = -1
    NEITHER = 0
    FOR = 1


class Check(NamedTuple):
    subject: str  # A dataset, or for a rank test a label count.
    finding: str  # With the size of the difference.
    side: Side
    detail: str = ""


@dataclass(frozen=True)
class Claim:
    text: str
    checks: list[Check]
    note: str = ""
    holds_mostly: bool | None = None  # For a claim that is only about most cases.
    is_rank_test: bool = False  # Then each check stands alone, and all must support it.

    def sides(self) -> dict[Side, dict[str, list[str]]]:
        """A dataset is on the side of its weakest check, and has the findings of that side."""
        weakest = {
            check.subject: check.side for check in sorted(self.checks, key=lambda c: -c.side)
        }
        found: dict[Side, dict[str, list[str]]] = {}
        for subject, finding, side, _ in self.checks:
            if side == weakest[subject] or self.is_rank_test:
                found.setdefault(side, {}).setdefault(subject, []).append(finding)
        return found

    @property
    def verdict(self) -> str:
        sides = self.sides()
        if self.holds_mostly:
            return REPRODUCED
        if Side.AGAINST in sides:
            return PARTLY if Side.FOR in sides else NOT_REPRODUCED
        if Side.FOR not in sides:
            return NOT_TESTED
        is_short = self.holds_mostly is False or (self.is_rank_test and Side.NEITHER in sides)
        return PARTLY if is_short else REPRODUCED

    def evidence(self) -> str:
        if not self.checks:
            return "No stored trials at the paper's settings bear on it."
        headings = {Side.FOR: "For", Side.AGAINST: "Against", Side.NEITHER: "Neither"}
        parts = [
            f"{heading}: {'; '.join(f'{name} ({listing(found)})' for name, found in side.items())}."
            for key, heading in headings.items()
            if (side := self.sides().get(key))
        ]
        return " ".join([self.note, *parts]).strip()


def scorecard(claims: Sequence[Claim], panels: Sequence[Panel]) -> tuple[TextTable, TextTable]:
    """The verdicts, and every comparison behind them."""
    numbered = [(str(number), claim) for number, claim in enumerate(claims, 1)]
    rows = [[number, claim.text, claim.verdict, claim.evidence()] for number, claim in numbered]
    checks = [
        [number, f"{check.subject}: {check.detail or check.finding}", check.side.name.lower()]
        for number, claim in numbered
        for check in claim.checks
    ]
    repeats = {
        panel.dataset.name: f"{panel.title} ({span(counts)})"
        for panel in panels
        if (counts := [len(cell) for (name, _), cell in panel.trials.items() if name == "sesam"])
    }
    caption = f"The paper's claims, on {len(repeats)} of its {len(WIDTHS)} datasets"
    caption += f", with their repeats: {listing(repeats.values())}." if repeats else "."
    if absent := [SOURCES[name].title for name in WIDTHS if name not in repeats]:
        caption += f" Not run at its settings: {listing(absent)}."
    details = "Every comparison behind the verdicts. ± gives the 95% interval."
    return (
        TextTable("claims", caption, ["#", "claim", "verdict", "evidence"], rows, 4),
        TextTable("claim-checks", details, ["#", "comparison", "verdict"], checks, 3),
    )
