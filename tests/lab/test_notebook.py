"""examples/lab.ipynb runs, and simulated voices teach in it what real ones do."""

import nbformat
import pytest
from nbclient import NotebookClient

import adaptbench
from manual import ROOT


def assert_teaches_the_lesson(run):
    errors = run.results.pivot_table("wer", "frontend", "condition")
    assert errors["clean"].max() < 0.05
    band, white = errors["telephone-band"], errors["white-10dB"]
    assert band[["cmn", "rasta", "subtraction-cmn"]].max() < band[["plain", "subtraction"]].min() / 4
    assert white["plain"] > 0.3
    assert list(white.sort_values().index) == ["subtraction-cmn", "rasta", "cmn", "subtraction", "plain"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    notebook = nbformat.read(ROOT / "examples/lab.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": folder}}).execute()
    return folder


def test_the_lesson_on_simulated_speech(folder):
    assert_teaches_the_lesson(adaptbench.load(folder / "runs/lab"))


def test_the_notebook_s_other_answers(folder):
    by_level = adaptbench.load(folder / "runs/lab-levels").results.query("frontend == 'plain'").wer
    assert by_level.is_monotonic_increasing
    errors = adaptbench.load(folder / "runs/lab-mine").results.pivot_table("wer", "frontend", "condition")
    assert errors.loc["mine"].tolist() == pytest.approx(errors.loc["cmn"].tolist(), abs=0.01)
    trained = adaptbench.load(folder / "runs/lab-trained").results.set_index("model").wer
    assert trained["matched"] < trained["clean"] / 4


def test_the_lesson_on_real_speech(data, tmp_path):
    corpus = {"path": str(data / "arabic-commands"), "pattern": "{text}/{speaker}_NO_{session}.flac"}
    assert_teaches_the_lesson(
        adaptbench.run("lab", set={"corpus": corpus}, out=tmp_path / "run", jobs=0, quiet=True)
    )
