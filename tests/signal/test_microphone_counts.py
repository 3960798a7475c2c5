"""Choices that give different numbers of microphones are refused before any work."""

import pytest

from adaptbench import InputError
from small_runs import computed_stages, run, small_suite

PAIR = {"use": "array", "microphones": 2, "placements": 1, "rt60": 0.15}


@pytest.mark.parametrize(
    ("condition", "counts"),
    [
        ({"use": "one-of", "choices": [[], PAIR]}, "1, 2"),
        ({"use": "schedule", "sessions": [PAIR, ["lombard", "array"]]}, "2, 4"),
        ({"use": "one-of", "choices": ["noise", {"use": "schedule", "sessions": [PAIR]}]}, "1, 2"),
    ],
)
def test_unequal_choices_are_refused_while_planning(tmp_path, condition, counts):
    with computed_stages() as stages, pytest.raises(InputError, match=f"microphones, but have {counts}"):
        run(small_suite(conditions={"mixed": condition}), tmp_path / "run")
    assert not any("array" in each for each in stages)


def test_equal_choices_run(tmp_path):
    condition = {"use": "schedule", "sessions": [PAIR, [PAIR, "noise"]], "on": ["test"]}
    assert not run(small_suite(conditions={"mixed": condition}), tmp_path / "run").failed
