"""A number is the same in digits and in words."""

from itertools import product

import inflect
import jiwer
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import adaptbench
from adaptbench.base import ragged
from adaptbench.data import edits, normalise_text, with_numbers_as_in
from adaptbench_plugins.tasks.words.task import WordRecognition

ENGLISH = inflect.engine()


def respelt(said, recognised):
    return " ".join(word for word, _ in with_numbers_as_in(said.split(), recognised.split()))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.integers(0, 2000) | st.integers(0, 10**10), st.sampled_from([0, 1, 2]), st.sampled_from(["and", ""])
)
def test_every_reading_that_inflect_gives_is_right_on_either_side(number, group, link):
    spoken = normalise_text(f"take {ENGLISH.number_to_words(number, group=group, andword=link)} of them")
    written = f"take {number} of them"
    assert respelt(spoken, written) == spoken and respelt(written, spoken) == written
    assert respelt(spoken, f"take {number + 1} of them") != spoken


@pytest.mark.parametrize("number", [*range(1, 32), 40, 100, 102, 1000])
def test_ordinals_are_those_of_inflect(number):
    spoken = normalise_text(ENGLISH.number_to_words(ENGLISH.ordinal(number)))
    assert respelt(spoken, ENGLISH.ordinal(number)) == spoken != respelt(spoken, str(number))


@pytest.mark.parametrize(
    ("spoken", "written"),
    [
        ("may second nineteen sixty five", "May 2nd, 1965."),
        ("the nineteen sixties", "the 1960s"),
        ("nineteen hundred or nineteen oh five", "1900 or 1905"),
        ("a thousand and one", "1,001"),
        ("minus three point one four", "-3.14"),
        ("fifty per cent of five dollars", "50% of $5"),
        ("twelve o'clock or six thirty", "12:00 or 6:30"),
        ("four double five oh", "455-0"),
        ("twelve hundred and fifty in the nineteen hundreds", "1250 in the 1900s"),
        ("point five or point two five", "0.5 or .25"),
        ("three dollars or five thousand", "$3.00 or 5 000"),
        ("erase c q q f seven", "erase CQQF7"),
        ("21 one", "twenty one 1"),
        ("room 12 or thirteen", "room twelve or 13"),
    ],
)
def test_numbers_as_people_say_them(spoken, written):
    assert respelt(spoken, normalise_text(written)) == spoken


@pytest.mark.parametrize(
    ("said", "recognised", "errors"),
    [
        ("one five two two seven", "15228", 1),
        ("six five five eight seven four zero", "655 870", 1),
        ("twenty one", "12", 2),
        ("21", "twenty two", 2),
        ("21", "twenty and one", 3),
        ("veintiuno", "21", 1),
        ("one", "", 1),
        ("twenty five", "20.5", 1),
        ("twenty first", "201st", 2),
        ("three hundred dollars", "$3.00", 1),
        ("fifteen", "1,5", 1),
        ("five", ".5", 1),
        ("21 go", "twenty twenty one go", 1),
        ("21", "twenty twenty one one", 2),
    ],
)
def test_a_wrong_number_stays_wrong(said, recognised, errors):
    marks = edits(said.split(), respelt(said, normalise_text(recognised)).split())
    assert len(marks) - marks.count("C") == errors


@pytest.mark.parametrize("number", [25, 99, 101, 120, 125, 1005, 1200, 2021, 19_800, 1_000_005])
def test_no_number_with_further_zeros_passes_for_the_one_that_was_said(number):
    spoken, digits = normalise_text(ENGLISH.number_to_words(number, andword="")), str(number)
    for place, zeros in product(range(len(digits)), ("0", "00", "000")):
        other = digits[: place + 1] + zeros + digits[place + 1 :]
        assert respelt(spoken, other) != spoken and respelt(other, spoken) != other


WORDS = st.lists(
    st.sampled_from(["one", "two", "twenty", "oh", "go", "1", "21", "20", "2nd", "a1", ":", ":00"]),
    max_size=6,
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(WORDS.filter(bool), WORDS)
def test_respelling_keeps_the_order_and_adds_no_error(said, recognised):
    found = with_numbers_as_in(said, recognised)
    assert [index for _, index in found] == sorted(index for _, index in found)
    reference = " ".join(said)
    assert jiwer.wer(reference, " ".join(word for word, _ in found)) <= jiwer.wer(
        reference, " ".join(recognised)
    )


def test_the_words_of_a_number_share_its_confidence_and_time():
    table = {
        "reference": np.array(["go twenty one now"]),
        "hypothesis": np.array(["go 21 no"]),
        "confidences": ragged(np.array([0.9, 0.5, 0.1]), np.array([0, 3])),
        "times": ragged(np.array([[0, 1], [1, 2], [2, 3]]), np.array([0, 3])),
    }
    marked = WordRecognition().mark(table)
    assert marked["edits"][0] == "CCCS" and list(marked["confidences"][0]) == [0.9, 0.5, 0.5, 0.1]
    assert list(marked["times"][0][:, 0]) == [0, 1, 1, 2]
    assert WordRecognition(spelling="exact").mark(table)["errors"][0] == 3


def test_another_tools_digits_are_no_errors():
    said = pd.DataFrame({"utterance": ["a", "b"], "text": ["dial one seventy six", "the third of may"]})
    run = adaptbench.metrics({"tool": said.assign(text=["Dial 176.", "The 4th of May"])}, text=said)
    assert list(run.results["wer"]) == [1 / 8]


def test_digits_that_pandas_read_as_floats_are_the_same_digits():
    said = pd.DataFrame({"utterance": ["a", "b", "c"], "text": ["seven", "8", "nine"]})
    run = adaptbench.metrics({"tool": said.assign(text=[7, 8, np.nan])}, text=said)
    assert list(run.results["wer"]) == [1 / 3]


def test_a_long_transcript_has_just_its_planted_errors():
    numbers = np.random.default_rng(0).integers(3000, size=300).tolist()
    said = normalise_text(" ".join(f"please send {ENGLISH.number_to_words(n)} of them now" for n in numbers))
    written = " ".join(
        f"please send {n} of {'those' if k % 10 == 0 else 'them'} now" for k, n in enumerate(numbers)
    )
    assert jiwer.wer(said, respelt(said, written)) == pytest.approx(30 / len(said.split()))
