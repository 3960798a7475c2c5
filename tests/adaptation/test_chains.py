"""A chain that cannot mean what it says is refused before any work."""

import pytest

from adaptbench import Adaptation, Description, InputError, Setting
from adaptbench.methods import FrontEndChain
from adaptbench_plugins.adaptation.map import Map
from adaptbench_plugins.adaptation.mllr import Mllr
from adaptbench_plugins.adaptation.own_model import RetrainAll
from adaptbench_plugins.adaptation.pmc import Pmc
from adaptbench_plugins.adaptation.unsupervised import Unsupervised
from adaptbench_plugins.models.hmm import Hmm
from planted_logins import login_run, voices


def unsupervised(adapt):
    return {"use": "unsupervised", "adapt": adapt}


def window(adapt):
    return {"use": "window", "adapt": adapt}


def run_with(folder, chain):
    tables = {"models": {"gmm": {"use": "gmm", "components": 2}}, "scorings": {"llr": "llr"}}
    return login_run(folder, voices(speakers=9, sessions=3, dimensions=4), adaptations={"a": chain}, **tables)


@pytest.mark.parametrize(
    ("chain", "reason"),
    [
        (["retrain-all", "map"], "unrelated"),
        (["retrain-all", "mllr"], "unrelated"),
        (["fmllr", "retrain-all", "fmllr"], "unrelated"),
        (["window", "map"], "unrelated"),
        ([unsupervised("retrain-all"), unsupervised("map")], "unrelated"),
        (unsupervised(["retrain-all", "map"]), "unrelated"),
        (["mllr", "incremental"], "discard what mllr"),
        (["map", "fmllr", "none"], "discard what map"),
        (["map", "window"], "discard what map"),
        (window(["mllr", "incremental"]), "discard what mllr"),
        (["none", "eigenvoices"], "eigenvoices is fitted on the background"),
        (["incremental", "speaker-clusters"], "speaker-clusters is fitted on the background"),
        (["none", "isv"], "isv is fitted on the background"),
        (["none", window("eigenvoices")], "eigenvoices is fitted on the background"),
        ([{"use": "eigenvoices", "scope": "utterance"}, "none"], "eigenvoices is fitted on the background"),
        (window("vtln"), "vtln needs audio"),
        (window(["vtln", "map"]), "vtln needs audio"),
        (["mllr", unsupervised("map")], "Wrap the whole chain"),
        ([unsupervised("mllr"), "map"], "Wrap the whole chain"),
    ],
    ids=str,
)
def test_refused_with_the_reason(tmp_path, chain, reason):
    with pytest.raises(InputError, match=reason):
        run_with(tmp_path, chain)


@pytest.mark.parametrize(
    "chain",
    [
        ["fmllr", "retrain-all"],
        ["incremental", "map"],
        ["eigenvoices", "map"],
        [window("mllr"), "map"],
        ["retrain-all", {"use": "mllr", "scope": "utterance"}],
        unsupervised(["mllr", "map"]),
    ],
    ids=str,
)
def test_the_chains_beside_them_run(tmp_path, chain):
    assert run_with(tmp_path, chain).results["eer"].iloc[-1] < 0.4


def test_own_hmms_keep_their_gaussians_and_so_may_be_chained():
    setting = Setting("words", Description(), FrontEndChain(), Hmm())
    assert Adaptation.chain([Mllr(), RetrainAll(), Map()]).check(setting) is None


def test_a_step_on_test_utterances_has_no_say_in_whether_sessions_are_labelled():
    assert Adaptation.chain([Map(), Unsupervised(adapt=Mllr(scope="utterance"))]).supervised
    assert not Adaptation.chain([Unsupervised(adapt=Map()), Pmc()]).supervised
