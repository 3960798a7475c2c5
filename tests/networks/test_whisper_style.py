"""What Whisper is taught: the words that were said, written in its own way where it has them right."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adaptbench.data import normalise_text, with_numbers_as_in
from adaptbench.toolkit.networks._whisper import _in_own_style


@pytest.mark.parametrize(
    ("said", "recognised", "taught"),
    [
        ("we call it bear", "We call it there.", "We call it bear"),
        ("nine six two seven", "9, 6, 3, 7.", "9, 6, two 7."),
        ("a well known one", "A well-known one.", "A well-known one."),
        ("a well not known one", "A well-known one.", "A well not known one."),
        ("one seven six", "177.", "one seven six"),
        ("room 21", "Room 21.", "Room 21."),
        ("room 21", "Room twenty one.", "Room 21"),
        ("125 years", "One hundred twenty-five-years.", "125 years"),
        ("go", "[Music] Go!", "Go!"),
        ("go on", "", "go on"),
    ],
)
def test_by_hand(said, recognised, taught):
    assert " ".join(_in_own_style(tuple(said.split()), recognised.split())) == taught


SAID = st.lists(st.sampled_from(["one", "two", "twenty", "21", "2", "cat"]), max_size=4)
RECOGNISED = st.lists(st.sampled_from(["Twenty", "one,", "one-two", "21.", "12", "21-cat", "-"]), max_size=4)


@settings(max_examples=500)
@given(SAID, RECOGNISED)
def test_it_is_never_taught_a_word_that_was_not_said(said, recognised):
    taught = normalise_text(" ".join(_in_own_style(tuple(said), recognised))).split()
    assert [word for word, _ in with_numbers_as_in(said, taught)] == said
