"""A study's claims in words: how many held, and the published figure beside ours."""

from collections import Counter
from collections.abc import Iterator, Sequence

from fairlane.analysis import Analysis
from fairlane.analysis.answers import Answer, answer_of, wording
from fairlane.analysis.numbers import number, ratio_text
from fairlane.analysis.verdicts.claims import ClaimResult, JudgedClaim, Outcome, Part
from fairlane.analysis.verdicts.comparisons import compare_cells
from fairlane.common.text import counted, listed
from fairlane.model.metrics import JUDGED, METRICS
from fairlane.report import phrases

OUTCOMES: dict[Outcome, str] = {
    "not-reproduced": "did not hold",
    "inconclusive": "undecided",
    "untestable": "not tested",
    "reproduced": "held",
}


def failures_first(claims: Sequence[JudgedClaim]) -> list[JudgedClaim]:
    return sorted(claims, key=lambda claim: list(OUTCOMES).index(claim.row.outcome))


def sample(claims: Sequence[JudgedClaim], most: int) -> list[JudgedClaim]:
    """Those that failed, and then each outcome in proportion, from the study's first."""
    counts, seen = Counter(each.row.outcome for each in claims), Counter[Outcome]()
    places = {}
    for claim in claims:
        outcome = claim.row.outcome
        places[claim.row.id] = (outcome != "not-reproduced", seen[outcome] / counts[outcome])
        seen[outcome] += 1
    chosen = sorted(places, key=places.__getitem__)[:most]
    return [each for each in _leading(claims) if each.row.id in chosen]


def _leading(claims: Sequence[JudgedClaim]) -> list[JudgedClaim]:
    """Those that failed, and then the others in the study's order."""
    return sorted(claims, key=lambda claim: claim.row.outcome != "not-reproduced")


def tally(claims: Sequence[ClaimResult]) -> str:
    counts = Counter(claim.outcome for claim in claims)
    failed, undecided, untested, held = (counts[outcome] for outcome in OUTCOMES)
    parts = [
        f"{held} of {counted(len(claims), 'claim')} held",
        failed and f"{failed} did not",
        undecided and f"{undecided} {'is' if undecided == 1 else 'are'} undecided",
        untested and f"{untested} could not be tested here",
    ]
    return listed(filter(None, parts))


def answers(analysis: Analysis) -> Iterator[tuple[Answer, str]]:
    """For each claim that compares two sides and has something to say, with a remark to end its sentence."""
    for judged in _leading(analysis.judged_claims):
        for claim, result, _ in [judged.deciding, *judged.parts]:
            if not claim.over or result.low is None or claim.metric not in JUDGED:
                continue
            ours, theirs = (analysis.cells[each.scenario, each.client] for each in claim.subjects)
            row = compare_cells(ours, theirs, claim.metric)
            # The run's own verdict, which the tables show, allows for the number of comparisons.
            known = analysis.comparisons_in(row.scenario, row.metric) + [
                each.reversed() for each in analysis.comparisons_in(row.baseline_scenario, row.metric)
            ]
            row = next((each for each in known if each[:4] == row[:4]), row)
            if row.has_winner or row.is_probable or result.outcome != "inconclusive":
                yield answer_of(analysis, row), _remark(result)
                break


def _remark(claim: ClaimResult) -> str:
    failure = f", so claim {claim.id} is not reproduced" if claim.outcome == "not-reproduced" else ""
    if not isinstance(claim.published, int | float) or claim.published <= 0 or claim.published == 1:
        return failure
    return f", where {wording.change(claim.published, claim.metric, noun=False)} was published{failure}"


def published(claim: ClaimResult) -> str:
    if claim.published is None or isinstance(claim.published, str):
        return claim.published or phrases.MISSING
    return f"{number(claim.published)}x" if claim.is_ratio else phrases.figure(claim.published, claim.metric)


def measured(claim: ClaimResult, *, interval: bool = True) -> str:
    if claim.measured is None:
        return phrases.MISSING
    claim = claim if interval else claim._replace(low=None, high=None)
    if claim.is_ratio:
        bounds = [bound for bound in (claim.above, claim.below) if bound is not None]
        return ratio_text(claim.measured, claim.low, claim.high, claim.metric, edges=bounds)
    low, high = (phrases.figure(end, claim.metric, unit=False) for end in (claim.low, claim.high))
    return phrases.figure(claim.measured, claim.metric) + ("" if claim.low is None else f" ({low} to {high})")


def sides(analysis: Analysis, part: Part) -> str:
    """The figure of a measured claim and whose it is, such as "throughput: rust 280k msg/s, java 365k"."""
    metric, topic = part.claim.metric, METRICS[part.claim.metric].words.topic
    ours, *others = (analysis.cells[each.scenario, each.client] for each in part.claim.subjects)
    if not others:
        return f"{ours.client}: {topic}"
    first, second = (phrases.figure(cell.typical(metric), metric) for cell in (ours, others[0]))
    if ours.client == others[0].client:
        return f"{topic} of {ours.client}: {first} against {second}"
    return f"{topic}: {ours.client} {first}, {others[0].client} {second}"
