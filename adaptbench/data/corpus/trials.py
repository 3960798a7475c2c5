"""Trial lists and score files, as Kaldi, VoxCeleb, NIST, Bob and spreadsheets write them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from adaptbench.base import Floats, Mask


@dataclass(frozen=True, eq=False)
class Trials:
    """Which test recording is tried against which enrolment, by their IDs, in the file's order."""

    enrol: Sequence[str]
    test: Sequence[str]
    is_target: Mask


def read_trials(path: Path) -> Trials:
    """Kaldi's `enrol test target|nontarget`, VoxCeleb's `1|0 enrol test`, or a NIST key."""
    from adaptbench.data.score_tables import TrialTable  # it needs pandas, which workers do without

    return TrialTable.of_trials(path, str(path)).trials()


def read_scores(path: Path, trial_list: Path | None = None) -> tuple[Trials, Floats, int]:
    """The trials, the score of each, and how many scores belong to no trial.

    Without a `trial_list`, lines are `enrol test score label`. With one, they are joined to it on the IDs.
    """
    from adaptbench.data.score_tables import TrialTable

    scores = TrialTable.of_scores(path, str(path), labelled=trial_list is None)
    listed = TrialTable.of_trials(trial_list, str(trial_list)) if trial_list else scores
    return listed.trials(), *scores.scores_for(listed)
