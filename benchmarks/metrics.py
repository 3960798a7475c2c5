"""Error rates and their resampling."""

from collections.abc import Iterator

import numpy as np
from llreval.pav_rocch import PAV, ROCCH
from scipy.special import logit

from adaptbench import Floats, Ints, Outcomes, seeded
from adaptbench.stats import speaker_weights
from adaptbench_plugins.metrics.dcf import MinDcf
from adaptbench_plugins.metrics.eer import Eer
from benchmarks.race import Race
from benchmarks.timing import cpu_seconds

SPEAKERS = 20
_PEER_DRAWS = 50
# llreval's EER is that of the convex hull, which lies a little under the curve.
_HULL = 2e-3


def races() -> Iterator[Race]:
    weights = speaker_weights(SPEAKERS)
    columns, speaker, talker = _trials(1_000_000)

    def both() -> list[float]:
        outcomes = Outcomes(columns, speaker, talker)
        return [metric.measure(outcomes, weights[:1])[0] for metric in (Eer(), MinDcf())]

    def peer_both() -> list[float]:
        hull = ROCCH(PAV(columns["score"], columns["target"].astype(int)))
        return [hull.EER(), hull.Bayes_error_rate(logit(0.01)) / 0.01]

    (ours, figures), (theirs, expected) = cpu_seconds(both), cpu_seconds(peer_both)
    difference = np.abs(np.subtract(figures, expected)).max()
    yield Race("EER and minDCF, 1M scores", "llreval", ours, theirs, 8, difference, _HULL)

    columns, speaker, talker = _trials(100_000)

    def peer_draw(counts: Floats) -> float:
        copies = (counts[speaker] * np.where(columns["target"], 1, counts[talker])).astype(int)
        return float(
            ROCCH(PAV(columns["score"].repeat(copies), columns["target"].astype(int).repeat(copies))).EER()
        )

    ours, drawn = cpu_seconds(lambda: Eer().measure(Outcomes(columns, speaker, talker), weights))
    theirs, expected = cpu_seconds(lambda: [peer_draw(counts) for counts in weights[:_PEER_DRAWS]])
    theirs *= len(weights) / _PEER_DRAWS
    difference = np.abs(drawn[:_PEER_DRAWS] - expected).mean()
    yield Race(
        "1,000 speaker resamples of EER, 100k scores", "llreval*", ours, theirs, 100, difference, _HULL
    )


def _trials(count: int) -> tuple[dict[str, np.ndarray], Ints, Ints]:
    rng = seeded("trials", count)
    speaker, talker = rng.integers(SPEAKERS, size=(2, count), dtype=np.int32)
    target = speaker == talker
    scores = rng.normal(size=count) + target * rng.normal(2.8, 0.4, SPEAKERS)[speaker]
    return {"score": scores.astype(np.float32), "target": target}, speaker, talker
