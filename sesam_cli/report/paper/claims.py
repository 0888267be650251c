"""The paper's eight claims, each tested for no more than it says."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sesam_cli.datasets.registry import SOURCES
from sesam_cli.errors import listing, span
from sesam_cli.report.panel import Condition, Panel
from sesam_cli.report.paper.evidence import sized
from sesam_cli.report.paper.protocol import CONDITIONS, RANKED, SCHEDULES, SIZES, WIDTHS
from sesam_cli.report.paper.verdicts import Check, Claim, Side
from sesam_cli.report.rankings import rank_study
from sesam_cli.report.score_tables import mean_ranks
from sesam_cli.report.statistics import DIGITS, Conventions, Interval, Ranking
from sesam_cli.report.study import Study

SIMILAR = 0.01
STANDINGS = {1: "ahead", 0: "level", -1: "behind"}
Panels = Sequence[Panel]


def judge(panels: Panels) -> list[Claim]:
    """`panels` hold evidence alone, one for each dataset."""
    rankings = _rankings(panels)
    return [
        _best_mostly([panel for panel in panels if panel.dataset.name != "spambase"]),
        _spambase([panel for panel in panels if panel.dataset.name == "spambase"]),
        Claim(
            "sesam systematically outperforms ae, orig and ssgc.",
            [check for panel in panels for check in _ahead_of_all(panel, "sesam", RANKED[:3])],
        ),
        _over_datasets(
            "Friedman's test rejects at p < 0.005 at every label count.",
            [check for item in rankings.items() for check in _friedman(*item)],
            rankings,
        ),
        _over_datasets(
            "By Nemenyi's test, sesam beats orig and ssgc always, ae from 30 labels on, and ssae "
            "never; ssae beats orig always, ssgc from 40 on, and ae never.",
            [check for item in rankings.items() for check in _nemenyi(*item)],
            rankings,
        ),
        _ten_members(panels),
        _schedules(panels),
        Claim(
            "The embeddings separate the classes better than the features do (by silhouette).",
            [c for p in panels for m in SCHEDULES for c in _compare(p, m, "orig", "silhouette")],
        ),
    ]


def _compare(
    panel: Panel, first: str, second: str, metric: str = "f_measure", similar: bool = False
) -> list[Check]:
    """That the first is ahead, or else that the two are similar. Empty if either was not run."""
    shared = [c for c in CONDITIONS if len(panel.differences(first, second, [c], metric))]
    differences = panel.differences(first, second, shared, metric)
    if not len(differences):
        return []
    gap, pair = Interval.of(differences), f"{first} minus {second}"
    if similar:
        side = Side.FOR if abs(gap.mean) <= SIMILAR else Side.AGAINST
        standing = f"{'within' if side == Side.FOR else 'beyond'} ± {SIMILAR}"
    else:
        side, standing = Side(gap.side), STANDINGS[gap.side]
    counts = ", ".join(str(condition.budget) for condition in shared)
    over = f" over {gap.n} repeats" if gap.n > 1 else ""  # Of one, the interval's text tells.
    detail = f"{pair} at {counts} labels{over}: {gap.text()}, {standing}"
    finding = f"{first} {gap.mean:+.3f} on {second}".removeprefix("sesam ")
    return [Check(panel.title, finding, side, detail)]


def _ahead_of_all(panel: Panel, method: str, rivals: Sequence[str]) -> list[Check]:
    found = [_compare(panel, method, rival) for rival in rivals]
    return [
        checks[0] if checks else Check(panel.title, f"{rival} not run", Side.NEITHER)
        for rival, checks in zip(rivals, found, strict=True)
        if any(found)
    ]


def _best_mostly(panels: Panels) -> Claim:
    wins = {
        panel.title: cells
        for panel in panels
        if (
            cells := [
                panel.leads(RANKED, c, "f_measure")[RANKED.index("sesam")].round(DIGITS).min() >= 0
                for c in CONDITIONS
                if all((method, c) in panel.trials for method in RANKED)
            ]
        )
    }
    won, total = sum(map(sum, wins.values())), sum(map(len, wins.values()))
    tallies = ", ".join(f"{title} {sum(cells)}/{len(cells)}" for title, cells in wins.items())
    return Claim(
        "sesam has the best mean most of the time, Spambase aside.",
        [c for p in panels if p.title in wins for c in _ahead_of_all(p, "sesam", RANKED[:4])],
        f"It is best in {won} of {total} cells of dataset and label count: {tallies}.",
        holds_mostly=won > total / 2,
    )


def _spambase(panels: Panels) -> Claim:
    checks = [
        check._replace(subject=f"{check.subject}, {part}")
        for panel in panels
        for part in ("comparable", "ssae ahead")
        for check in _compare(panel, "ssae", "sesam", similar=part == "comparable")
    ]
    return Claim("On Spambase, ssae and sesam are comparable, with ssae slightly ahead.", checks)


def _ten_members(panels: Panels) -> Claim:
    checks = []
    for panel in panels:
        trials = {key: cell for key, cell in panel.trials.items() if key[1] == CONDITIONS[0]}
        for size in SIZES[1:]:
            checks += _compare(replace(panel, trials=trials), sized(size), sized(10), similar=True)
    checks = [c._replace(finding=c.finding.removesuffix(f" on {sized(10)}")) for c in checks]
    claim = Claim("Ten members are generally enough.", checks)
    n_enough = len(claim.sides().get(Side.FOR, {}))
    return replace(claim, holds_mostly=n_enough > len({check.subject for check in checks}) / 2)


def _schedules(panels: Panels) -> Claim:
    alt, seq = SCHEDULES
    orders = dict.fromkeys(("coil20", "gard", "botswana"), (alt, seq))
    orders |= dict.fromkeys(("spambase", "waveform"), (seq, alt))
    checks = []
    for panel in panels:
        order = orders.get(panel.dataset.name)
        checks += _compare(panel, *(order or SCHEDULES), similar=order is None)
    judged = {check.subject for check in checks}
    absent = [SOURCES[name].title for name in orders if SOURCES[name].title not in judged]
    return Claim(
        "ALT (sesam) is ahead on COIL-20, GARD and Botswana, and SEQ (sesam_seq) on Spambase and "
        "Waveform; elsewhere they are similar.",
        checks,
        f"Not run: {listing(absent)}." if absent else "",
    )


def _rankings(panels: Panels) -> dict[Condition, Ranking]:
    rankings = {}
    for condition in CONDITIONS:
        complete = [p for p in panels if all((m, condition) in p.trials for m in RANKED)]
        if ranking := rank_study(Study(complete, RANKED), condition)[0]:
            rankings[condition] = ranking
    return rankings


def _over_datasets(text: str, checks: list[Check], rankings: dict[Condition, Ranking]) -> Claim:
    absent = [
        Check(f"{c.budget} labels", "not run", Side.NEITHER)
        for c in CONDITIONS
        if c not in rankings
    ]
    counts = [len(ranking.datasets) for ranking in rankings.values()] or [len(WIDTHS)]
    note = f"With {span(counts)} datasets of nine, a failure to reject is no evidence against it."
    checks += absent if checks else []
    return Claim(text, checks, note if min(counts) < len(WIDTHS) else "", is_rank_test=True)


def _unless_weak(side: Side, ranking: Ranking) -> Side:
    """The side of a failure to reject."""
    return side if len(ranking.datasets) >= len(WIDTHS) else Side.NEITHER


def _friedman(condition: Condition, ranking: Ranking) -> Iterator[Check]:
    p = ranking.friedman()[1]
    side = Side.FOR if p < 0.005 else _unless_weak(Side.AGAINST, ranking)
    yield Check(f"{condition.budget} labels", f"p = {p:.2g}", side)


def _nemenyi(condition: Condition, ranking: Ranking) -> Iterator[Check]:
    never = math.inf
    beats_from = {
        ("sesam", "orig"): 0, ("sesam", "ssgc"): 0, ("sesam", "ae"): 30, ("sesam", "ssae"): never,
        ("ssae", "orig"): 0, ("ssae", "ssgc"): 40, ("ssae", "ae"): never,
    }  # fmt: skip
    ranks, paper = mean_ranks(ranking), Conventions()
    cd = ranking.critical_difference(paper.alpha, paper.freedom)
    for (first, second), start in beats_from.items():
        lead = ranks[second] - ranks[first]
        if start == never:
            side = Side.AGAINST if lead >= cd else _unless_weak(Side.FOR, ranking)
        elif condition.budget.amount < start:
            continue
        elif abs(lead) >= cd:
            side = Side.FOR if lead > 0 else Side.AGAINST
        else:
            side = _unless_weak(Side.AGAINST, ranking)
        subject = f"{first} {'never beats' if start == never else 'beats'} {second}, CD {cd:.2f}"
        detail = f"at {condition.budget} labels it leads by {lead:.2f} ranks"
        yield Check(subject, f"{lead:+.2f} at {condition.budget}", side, detail)
