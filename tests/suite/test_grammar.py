import tomllib
from pathlib import Path

import pytest

from adaptbench import Adaptation, Condition, InputError, InputPath
from adaptbench.engine.suite import Suite, built_in_suites, read_suite, with_overrides
from adaptbench.registry import Registry
from corpus_files import write
from small_runs import SUITE_FILE, run, small_suite, without_html


class Wrapper(Adaptation):
    inner: Adaptation
    styles: tuple[Condition, ...] = ()
    sizes: tuple[int, ...] = (1,)
    file: InputPath | None = None


REGISTRY = Registry([Wrapper])


def checked(suite, **overrides):
    source = with_overrides(read_suite(suite), **overrides)
    return Suite.check(source, REGISTRY)


def adaptations(**entries):
    return {
        choice.label: choice.method for choice in checked(small_suite(adaptations=entries)).axes["adaptation"]
    }


def test_a_list_for_a_scalar_is_a_sweep_and_for_a_sequence_a_value():
    found = adaptations(m={"use": "map", "relevance": [4, 16], "adapt": ["means", "weights"]})
    assert list(found) == ["m[relevance=4]", "m[relevance=16]"]
    assert [(each.relevance, each.adapt) for each in found.values()] == [
        (r, ("means", "weights")) for r in (4, 16)
    ]


def test_sweeps_reach_through_chains_nesting_and_sequences():
    inner = [{"use": "map", "relevance": [1, 2]}, {"use": "map", "relevance": [3]}]
    found = adaptations(w={"use": "wrapper", "inner": inner, "sizes": {"sweep": [[1], [1, 2]]}})
    assert len(found) == 4
    chosen = found["w[relevance=2,relevance2=3,sizes=1+2]"]
    assert ([step.relevance for step in chosen.inner.steps], chosen.sizes) == ([2, 3], (1, 2))


def test_a_sequence_of_methods_takes_entries_and_a_method_may_be_swept():
    found = adaptations(
        w={"use": "wrapper", "inner": {"sweep": ["map", "none"]}, "styles": [[], ["channel", "noise"]]}
    )
    assert list(found) == ["w[inner=map]", "w[inner=none]"]
    assert [[step.name for step in style.steps] for style in found["w[inner=map]"].styles] == [
        [],
        ["channel", "noise"],
    ]


def test_a_setting_adds_to_an_axis_that_the_suite_left_at_its_default():
    suite = {"frontends": {"a": "mfcc"}, "adaptations": {"a": "map"}}
    axes = checked(suite, settings=["conditions.noisy=noise", "models.gmm.components=2"]).axes
    assert [choice.label for choice in axes["condition"]] == ["clean", "noisy"]
    assert [choice.method.components for choice in axes["model"]] == [2]


def test_exclude_takes_entries_labels_and_lists():
    suite = small_suite(
        frontends={"a": "mfcc", "b": "lpcc"},
        adaptations={"m": {"use": "map", "relevance": [4, 16]}, "n": "none"},
        exclude=[
            {"frontend": "a", "adaptation": "m"},
            {"adaptation": ["m[relevance=4]", "n"], "frontend": "b"},
        ],
    )
    assert [(c.frontend.label, c.adaptation.label) for c in checked(suite).cells] == [
        ("a", "n"),
        ("b", "m[relevance=16]"),
    ]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('map = "map"', 'map = "mapp"', ["adaptations.map", 'Did you mean "map"']),
        ('map = "map"', "map = []", ["adaptations.map", "empty list"]),
        ('["llr", "s-norm"]', "[]", ["scorings.normed"]),
        ('{ use = "gmm", components = 8 }', "[]", ["models.gmm"]),
        ('map = "map"', 'map = "mfcc"', ["adaptations.map", "frontend"]),
        ("components = 8", "componets = 8", ["models.gmm", '"components"']),
        ("components = 8", "components = 0", ["components = 0", "greater than or equal to 1"]),
        ("components = 8", "components = []", ["sweep of components"]),
        ("components = 8", "components = [8, 8]", ["2 times"]),
        ("[frontends]", "[frontend]", ['"frontends"']),
        ('use = "gmm", ', "", ["models.gmm", "use = "]),
        ('"llr", "s-norm"', '"s-norm", "llr"', ["cannot come first"]),
        ('"babble"', '"missing.wav"', ["missing.wav", "does not exist"]),
        ('"babble"', '"C:\\Users\\noise.wav"', ["not valid TOML", "single quotes"]),
        ("[corpus]", 'exclude = [{ adaptation = "robst" }]\n[corpus]', ['"robust"']),
        ("[corpus]", 'bounds = [{ fusion = "bth" }]\nfusions.both = "mean"\n[corpus]', ['"both"']),
        ("[corpus]", 'bounds = [{ scoring = "k" }]\noutside.k = "k.csv"\n[corpus]', ['{ outside = "k" }']),
        ("[corpus]", 'bounds = [{ outside = "k", model = "gmm" }]\noutside.k = "k"\n[corpus]', ["no system"]),
        ("[corpus]", 'exclude = [{ corpus = "frame" }]\n[corpus]', ['"frames"']),
        ("[corpus]", 'task = "verify"\n[corpus]', ['"verification"']),
        ("components = 8", "components =\u00a08", ["not valid TOML", "components =\\xa08"]),
        ("[corpus]", "seeds = [1, 1]\n[corpus]", ["seeds"]),
    ],
)
def test_a_mistake_is_named_with_its_file_and_key(tmp_path, old, new, words):
    (tmp_path / "mine.toml").write_text(SUITE_FILE.replace(old, new), encoding="utf-8")
    with pytest.raises(InputError) as refusal:
        checked(tmp_path / "mine.toml")
    assert all(word in str(refusal.value) for word in ["mine.toml", *words]), refusal.value


def test_bounds_name_outside_systems_and_fusions_and_may_hold_for_one_kind_of_corpus(tmp_path):
    with without_html():
        scores = run(small_suite(), tmp_path / "first").scores()
        suite = small_suite(
            outside={"oracle": scores, "tool": scores},
            fusions={name: {"use": "mean", "of": ["map", "tool"], "standardise": False} for name in "xy"},
            bounds=[{"outside": "oracle"}, {"fusion": "x"}, {"corpus": "frames", "adaptation": "map"}],
        )
        board = run(suite, tmp_path / "run").leaderboard().set_index("scoring")
    assert set(board.index[board["rank"].isna()]) == {"oracle", "x"} and len(board) == 5


def test_a_rule_that_names_nothing_is_refused_in_a_suite_of_outside_systems_alone():
    with pytest.raises(InputError, match='Did you mean "kaldi"'):
        checked({"outside": {"kaldi": "k.csv"}, "bounds": [{"outside": "kalid"}]})


@pytest.mark.parametrize("corpus", ["speech", "speech/list.csv"])
def test_the_folder_of_a_corpus_that_is_a_table_is_where_the_table_lies(tmp_path, corpus):
    files = [write(tmp_path / "speech" / name, "") for name in ("list.csv", "words.dic")]
    suite = small_suite(adaptations={"w": {"use": "wrapper", "inner": "map", "file": "{corpus}/words.dic"}})
    assert checked(suite, corpus=tmp_path / corpus).axes["adaptation"][0].method.file == files[1].resolve()


def test_a_grid_past_the_limit_is_refused_with_its_size():
    huge = {"use": "incremental", "components": list(range(1, 1001)), "iterations": list(range(1, 1001))}
    with pytest.raises(InputError, match="1,000,000"):
        adaptations(huge=huge)


def test_a_file_from_windows_reads_the_same_and_paths_are_relative_to_it(tmp_path):
    (tmp_path / "data.txt").touch()
    text = SUITE_FILE.replace('map = "map"', 'w = { use = "wrapper", inner = "map", file = "data.txt" }')
    (tmp_path / "suite.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert (
        checked(tmp_path / "suite.toml").axes["adaptation"][0].method.file == tmp_path.resolve() / "data.txt"
    )


def test_the_command_line_overrides_a_suite_without_changing_it(tmp_path):
    suite = tomllib.loads(SUITE_FILE)
    settings = ["protocol.test=remaining", "adaptations.map.relevance=[2, 3]", "corpus.keep.text=['a']"]
    table = with_overrides(read_suite(suite), tmp_path, "{speaker}/*", None, settings).amended()
    assert table["corpus"] == {
        "path": str(tmp_path.resolve()),
        "pattern": "{speaker}/*",
        "keep": {"text": ["a"]},
    }
    assert table["adaptations"]["map"] == {"use": "map", "relevance": [2, 3]}
    assert table["protocol"] == {"test": "remaining"}
    assert suite == tomllib.loads(SUITE_FILE)


@pytest.mark.parametrize("name", built_in_suites())
def test_built_in_suites_are_valid_and_say_what_they_are(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data/an4/etc").mkdir(parents=True)
    Path("data/an4/etc/an4.dic").touch()
    assert checked(name).cells
    assert Path(built_in_suites()[name]).read_text(encoding="utf-8").startswith("# ")
