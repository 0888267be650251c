"""Our runs beside the paper's: Table I, the deviations, and ALT against SEQ."""

from collections.abc import Iterator, Sequence

import numpy as np

from sesam_cli.datasets.registry import SOURCES
from sesam_cli.errors import listing, span
from sesam_cli.methods.named import PAPER_METHODS
from sesam_cli.render.tables import TextTable
from sesam_cli.report.panel import Panel
from sesam_cli.report.paper.protocol import CONDITIONS, REPEATS, SCHEDULES, WIDTHS
from sesam_cli.report.score_tables import NOT_RUN, mean_and_sd
from sesam_cli.report.statistics import Interval
from sesam_cli.report.study import Study
from sesam_cli.report.variants import deviation_rows


def table_1(panels: Sequence[Panel]) -> TextTable:
    rows = []
    for panel in panels:
        by_repeat = {
            repeat: width
            for condition in panel.conditions(["sesam"])
            for repeat, width in panel.by_repeat("sesam", condition, "embedding_size").items()
        }
        ours = [NOT_RUN] * 2
        if by_repeat:
            members = panel.methods["sesam"].method.settings().get("ensemble.size")
            ours = [str(members), mean_and_sd(np.array(list(by_repeat.values())), 2)]
        theirs = WIDTHS.get(panel.registered_name or "")
        width = "{:.2f} ± {:.2f}".format(*theirs) if theirs else "none"
        rows.append([panel.title, *map(str, panel.dataset.shape), *ours, width])
    header = ["dataset", "rows", "features", "classes", "members", "width", "paper (30 members)"]
    caption = "Table I: the datasets, and the width of the sesam embedding over the repeats."
    return TextTable("table-1", caption, header, rows)


def deviations(panels: Sequence[Panel]) -> TextTable:
    averaging = [
        panel.title
        for panel in panels
        if any(
            e.method.settings().get("ensemble.reconstruction") == "mean"
            for e in panel.methods.values()
        )
    ]
    rows = [
        [
            "all" if len(averaging) == len(panels) else listing(averaging),
            "reconstruction loss",
            "mean over features, as in the first author's script",
            "sum over features",
        ]
    ] * bool(averaging)
    rows += deviation_rows(panels)
    rows += [[panel.title, *row] for panel in panels for row in _protocol_differences(panel)]
    run = {panel.registered_name for panel in panels}
    rows += [[SOURCES[name].title, "dataset", NOT_RUN, "run"] for name in WIDTHS if name not in run]
    caption = "Settings that differ from the paper's."
    return TextTable("deviations", caption, ["dataset", "setting", "here", "paper"], rows, 4)


def _protocol_differences(panel: Panel) -> Iterator[tuple[str, str, str]]:
    """The setting, ours, and the paper's."""
    if panel.registered_name not in WIDTHS:
        yield "dataset", "run", "not in the paper"
        return
    present = [name for name in PAPER_METHODS if panel.conditions([name])]
    if absent := [name for name in PAPER_METHODS if name not in present]:
        yield "methods", f"without {listing(absent)}", "all six"
    conditions = panel.conditions(present or None)
    counts = [c.budget for c in conditions if c.budget.kind == "per_class" and not c.details()]
    if counts != [condition.budget for condition in CONDITIONS]:
        yield "labels_per_class", listing(counts) or "none", listing(c.budget for c in CONDITIONS)
    if others := [c.describe() for c in conditions if c.budget not in counts or c.details()]:
        yield "protocol", "; ".join(others), "labels per class, with no noise or test share"
    sizes = [name for name, e in panel.methods.items() if "ensemble.size" in e.point.values]
    for setting, names in ("repeats", present), ("repeats (ensemble size)", sizes):
        repeats = {len(cell) for (name, _), cell in panel.trials.items() if name in names}
        if repeats - {REPEATS}:
            yield setting, span(repeats), str(REPEATS)


def alt_against_seq(study: Study) -> TextTable:
    rows = []
    for panel in study.panels:
        for condition in panel.conditions():
            if len(differences := panel.differences(*SCHEDULES, [condition], study.metric)):
                gap = Interval.of(differences)
                bounds = [f"{b:+.4f}" if gap.n > 1 else "none" for b in (gap.low, gap.high)]
                verdict = {1: "ALT ahead", 0: "level", -1: "SEQ ahead"}[study.sign * gap.side]
                labels = ", ".join([str(condition.budget), *condition.details()])
                rows.append([panel.title, labels, str(gap.n), f"{gap.mean:+.4f}", *bounds, verdict])
    is_per_class = all(condition.budget.kind == "per_class" for condition in study.conditions())
    header = ["dataset", "labels per class" if is_per_class else "labels", "repeats"]
    header += ["ALT minus SEQ", "low", "high", "verdict"]
    caption = f"{study.title}, ALT against SEQ: the mean paired difference, and its 95% interval."
    return TextTable("alt-vs-seq", study.captioned(caption), header, rows)
