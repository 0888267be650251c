from pathlib import Path

import pytest
from conftest import read_rows, sesam
from invented_trials import invent

from sesam_cli.methods.named import PAPER_METHODS, named_method
from sesam_cli.report.paper.claims import judge
from sesam_cli.report.paper.evidence import evidence, follows_protocol
from sesam_cli.report.paper.protocol import WIDTHS
from sesam_cli.report.paper.verdicts import (
    NOT_REPRODUCED,
    NOT_TESTED,
    PARTLY,
    REPRODUCED,
    scorecard,
)
from sesam_cli.report.study import Study

COUNTS = 10, 20, 30, 40, 50
SIX = tuple(PAPER_METHODS)
STORY = {"orig": 0.5, "ssgc": 0.5, "ae": 0.6, "ssae": 0.65, "sesam": 0.7, "sesam_seq": 0.7}


def run(dataset, methods=SIX, wobble=0.0, folder=None, **changes):
    """sesam's scores swing by `wobble` from one repeat to the next; the others' are steady."""
    means = STORY | changes

    def score(method, count, repeat):
        return means[method] + wobble * (method == "sesam") * (-1) ** repeat

    invent(folder or dataset, dataset, methods, score, COUNTS)


def run_sizes(dataset, gain):
    methods = {str(n): named_method("sesam", {"ensemble.size": n}) for n in (10, 20, 50)}
    invent(f"{dataset}-size", dataset, methods, lambda m, *_: 0.7 + gain * (m == "50"))


def claim(number):
    return judge(evidence(Study.load(Path("results")).panels))[number - 1]


def test_the_papers_own_story_is_reproduced():
    lead = {"coil20": -1, "gard": -1, "botswana": -1, "spambase": 1, "waveform": 1}
    for name in WIDTHS:
        run(
            name,
            sesam_seq=0.7 + 0.05 * lead.get(name, 0),
            ssae=0.65 + 0.055 * (name == "spambase"),
            ae=0.6 - 0.2 * (name in ("usps", "sonar")),
        )
        run_sizes(name, 0.005)
    maps = ["orig", "sesam", "sesam_seq"]
    invent("tsne", "sonar", maps, lambda m, *_: STORY[m], [50], silhouette=lambda m, *_: STORY[m])
    claims = judge(evidence(Study.load(Path("results")).panels))
    assert [claim.verdict for claim in claims] == [REPRODUCED] * 8


@pytest.mark.parametrize("change", [{"ensemble.size": 10}, {"ensemble.epochs": 1}, {"graph.k": 5}])
def test_only_trials_at_the_papers_settings_are_evidence(change):
    methods = {name: named_method(name) for name in PAPER_METHODS}
    run("usps", methods | {"sesam": named_method("sesam", change)}, sesam=0.1, folder="cheap")
    assert {claim(number).verdict for number in range(1, 9)} == {NOT_TESTED}
    run("usps")
    assert claim(1).verdict == claim(3).verdict == REPRODUCED


def test_a_short_run_at_the_papers_settings_counts_beside_a_long_cheap_one():
    methods = {name: named_method(name) for name in PAPER_METHODS}
    cheap = methods | {"sesam": named_method("sesam", {"ensemble.size": 2})}
    invent("cheap", "usps", cheap, lambda method, *_: STORY[method], COUNTS, repeats=9)
    invent("full", "usps", ["sesam"], lambda *_: 0.3, COUNTS, repeats=2)
    assert claim(3).verdict == NOT_REPRODUCED


def test_a_level_result_contradicts_nothing():
    run("usps", orig=0.701, wobble=0.01)
    assert claim(3).verdict == NOT_TESTED
    run("sonar")
    assert claim(3).verdict == REPRODUCED
    assert claim(3).evidence().endswith("Neither: USPS (-0.001 on orig).")
    run("mushroom", orig=0.703)
    assert claim(3).verdict == PARTLY
    assert "Against: Mushroom (-0.003 on orig)." in claim(3).evidence()


def test_differences_are_averaged_over_the_label_counts_first():
    def score(method, count, repeat):
        return 0.69 if (method, count) == ("sesam", 50) else 0.7 + 0.02 * (method == "sesam")

    invent("usps", "usps", SIX, score, COUNTS)
    assert claim(3).verdict == REPRODUCED
    assert "+0.014 on orig" in claim(3).evidence()


def test_the_first_claim_counts_cells_and_sets_spambase_aside():
    run("usps", orig=0.8)
    run("spambase")
    assert claim(1).verdict == NOT_REPRODUCED
    run("sonar")
    assert claim(1).verdict == PARTLY
    run("landsat")
    assert claim(1).verdict == REPRODUCED
    assert "10 of 15 cells" in claim(1).evidence()


@pytest.mark.parametrize(
    ("ssae", "verdict"),
    [(0.705, REPRODUCED), (0.73, PARTLY), (0.695, PARTLY), (0.6, NOT_REPRODUCED)],
)
def test_spambase(ssae, verdict):
    run("spambase", ssae=ssae)
    assert claim(2).verdict == verdict


def test_similar_and_enough_are_about_the_mean():
    run("sonar", sesam_seq=0.709, wobble=0.1)
    run_sizes("sonar", 0.009)
    assert claim(6).verdict == claim(7).verdict == REPRODUCED
    run("landsat", sesam_seq=0.711)
    run_sizes("landsat", 0.011)
    assert claim(6).verdict == claim(7).verdict == PARTLY


def test_a_rank_test_that_fails_counts_only_over_all_nine_datasets():
    for number, name in enumerate(WIDTHS):
        if number == 8:
            assert claim(4).verdict == claim(5).verdict == NOT_TESTED
            assert "no evidence against" in claim(4).evidence()
        run(name, orig=0.4 + 0.4 * (number % 2), sesam=0.8 - 0.5 * (number % 2))
    assert claim(4).verdict == NOT_REPRODUCED


def test_the_claims_are_for_sesams_protocol_alone():
    invent("own", "own", SIX, lambda *_: 0.5)
    invent("other-methods", "sonar", ["orig", "poisson"], lambda *_: 0.5)
    invent("other-counts", "sonar", SIX, lambda *_: 0.5, [3])
    assert not follows_protocol(Study.load(Path("results")))


def test_the_deviations_have_the_loss_the_repeats_and_each_variant():
    methods = {"sesam": named_method("sesam"), "mine": named_method("sesam", {"graph.k": 7})}
    invent("sonar", "sonar", methods, lambda *_: 0.5)
    sesam("report")
    rows = {r["setting"]: r for r in read_rows(Path("results/report/deviations.csv").read_text())}
    assert rows["reconstruction loss"]["paper"] == "sum over features"
    assert [rows["graph.k (mine, from sesam)"][key] for key in ("here", "paper")] == ["7", "20"]
    assert [rows["repeats"][key] for key in ("here", "paper")] == ["4", "30"]
    assert "664.18" in Path("results/report/table-1.md").read_text()
    assert len(read_rows(Path("results/report/claims.csv").read_text())) == 8


def test_the_caption_does_not_lend_one_label_counts_repeats_to_the_others():
    run("usps")
    run("sonar")
    invent("more", "sonar", ["sesam"], lambda *_: 0.7, repeats=9)
    panels = evidence(Study.load(Path("results")).panels)
    assert "USPS (4), Sonar (4 to 9)." in scorecard(judge(panels), panels)[0].caption
