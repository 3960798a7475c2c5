"""Every kind of method that works on HMMs, on triphones of simulated connected speech."""

from adaptbench_plugins.corpora.synthetic_voice import LEXICON
from small_runs import run


def test_adaptations_confidences_and_noise_methods_run_and_recognise(tmp_path):
    lexicon = tmp_path / "words.dic"
    lexicon.write_text("".join(f"{word} {phones}\n" for word, phones in LEXICON.items()))
    small = {"lexicon": str(lexicon), "components": 1, "iterations": 2, "frames_per_state": 10}
    suite = {
        "task": "words",
        "corpus": {"use": "synthetic", "speakers": 7, "sessions": 2, "takes": 8, "words": 3},
        "protocol": {"background": 6, "test": 1},
        "frontends": {"usual": [{"use": "mfcc", "ceps": 10}, "deltas"]},
        "models": {"hmm": {"use": "hmm", **small}, "noises": {"use": "noise-models", **small}},
        "adaptations": {name: name for name in ("none", "vtln", "eigenvoices", "incremental", "pmc")},
        "scorings": {
            "viterbi": "viterbi",
            "decomposition": {"use": "decomposition", "states": 1},
            "confidences": ["viterbi", {"use": "combined", "unknown": 0.2}],
        },
        "include": [
            {"model": "hmm", "scoring": "viterbi"},
            {"model": "hmm", "adaptation": "none"},
            {"model": "noises", "adaptation": "none", "scoring": "viterbi"},
        ],
    }
    scores = run(suite, tmp_path / "run").scores()
    totals = scores.groupby(["model", "adaptation", "scoring"], observed=True)[["errors", "words"]].sum()
    assert len(totals) == 8
    assert (totals["errors"] < 0.25 * totals["words"]).all(), totals
