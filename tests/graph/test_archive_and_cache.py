import os
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from adaptbench import Stored
from adaptbench.base import stored_bytes
from adaptbench.base.archive import DamagedArchive, read_archive, write_archive
from adaptbench.engine.graph import Cache
from adaptbench.engine.graph.keys import Keys

LEAVES = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text()
    | arrays.arrays(
        st.sampled_from(["f4", "f8", "i2", "?", "U3"]), arrays.array_shapes(min_dims=0, min_side=0)
    ).map(np.transpose)
)
STATES = st.recursive(
    LEAVES, lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(st.text(), inner), max_leaves=8
)


@dataclass(frozen=True)
class Pair(Stored):
    first: object
    second: object


@given(state=STATES)
def test_any_state_comes_back_as_it_went_in(tmp_path_factory, state):
    path = tmp_path_factory.getbasetemp() / "state"
    write_archive(path, Pair(state, state))
    np.testing.assert_equal(read_archive(path).second, state)


def test_a_shared_array_is_stored_and_counted_once_and_comes_back_read_only(tmp_path):
    big = np.arange(300_000.0)
    write_archive(tmp_path / "a", [big, big])
    first, second = read_archive(tmp_path / "a")
    assert first is second and not first.flags.writeable
    assert (stored_bytes([big, big]), stored_bytes([big, np.ones(2)], shared=big)) == (big.nbytes, 16)


@pytest.mark.parametrize("state", [object(), np.array([object()]), {1: 2}, lambda: 0])
def test_what_would_need_pickle_is_refused(tmp_path, state):
    with pytest.raises(TypeError, match="cannot be stored"):
        write_archive(tmp_path / "a", state)
    assert not list(tmp_path.iterdir())


def test_every_cut_and_every_flipped_byte_is_noticed(tmp_path):
    write_archive(tmp_path / "a", {"x": np.arange(5)})
    whole = (tmp_path / "a").read_bytes()
    for place in range(len(whole)):
        for damaged in (whole[:place], whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]):
            (tmp_path / "b").write_bytes(damaged)
            with pytest.raises(DamagedArchive):
                read_archive(tmp_path / "b")


def test_values_that_look_alike_have_different_keys():
    alike = [
        1,
        1.0,
        True,
        "1",
        None,
        "None",
        [1],
        [[1]],
        ["a,b"],
        ["a", "b"],
        {"a": "b"},
        np.array([1]),
        np.array([[1]]),
    ]
    keys = Keys()
    assert len({keys.of([value]) for value in alike}) == len(alike)


def test_pruning_drops_the_least_recently_used_and_nothing_of_the_users(tmp_path):
    cache, keys = Cache(tmp_path), [f"{number:032x}" for number in range(3)]
    for age, key in enumerate(keys):
        cache.store(key, np.zeros(1000))
        os.utime(cache.path(key), (1000 + age, 1000))
    notes = cache.path(keys[0]).with_name("notes.stage")
    notes.write_text("mine")
    cache.load(keys[0])

    cache.prune(17_000 / 1e9)
    assert [key in cache for key in keys] == [True, False, True]
    cache.prune(0)
    assert cache.usage().entries == 0 and notes.exists()
