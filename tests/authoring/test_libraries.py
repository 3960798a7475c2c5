"""A run folder that is opened after an upgrade."""

import warnings

import pytest

import adaptbench
from small_runs import run, small_suite


def test_a_system_warns_of_a_library_that_has_another_version(tmp_path, monkeypatch):
    (record := tmp_path / "site-packages" / "gain_tools-1.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text("Name: gain-tools\nVersion: 1.0\n")
    (record / "top_level.txt").write_text("gains\n")
    (record.parent / "gains.py").write_text("DOUBLE = 2\n")
    monkeypatch.syspath_prepend(record.parent)
    (plugin := tmp_path / "louder.py").write_text(
        "import adaptbench, gains\n@adaptbench.feature_step\ndef louder(frames): return gains.DOUBLE * frames"
    )
    suite = small_suite(frontends={"plain": "mfcc", "loud": ["mfcc", "louder"]})
    result = run(suite, tmp_path / "run", plugins=[plugin])
    with warnings.catch_warnings(action="error"):
        adaptbench.load_system(result, "loud", plugins=[plugin])
        (record / "METADATA").write_text("Name: gain-tools\nVersion: 2.0\n")
        adaptbench.load_system(result, "plain")
    with pytest.warns(UserWarning, match=r"loud/.* was tested with gain-tools 1\.0 \(now 2\.0\)"):
        adaptbench.load_system(result, "loud", plugins=[plugin])
