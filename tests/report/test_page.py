"""What the charts hold, and the page's size."""

import numpy as np
from scipy import stats

from adaptbench.report import plots
from adaptbench_plugins.tasks.verification.sections import det_curves
from planted_runs import Handicap, planted_run


def test_curves_show_the_leaderboards_figures(awkward):
    standings, leader = awkward.standings(), awkward.leaderboard()["scoring"][0]

    def curves(plot):
        [chart] = plot(standings)
        return [next(each for each in panel.series if each.name == leader) for panel in chart.panels]

    rows = awkward.leaderboard(by=["condition", "step"]).query("scoring == @leader")
    drawn = np.hstack([(curve.y, *curve.interval) for curve in curves(plots.by_step)])
    np.testing.assert_allclose(drawn.T, 100 * rows[["eer", "eer_low", "eer_high"]])
    [against_snr] = curves(plots.by_severity)
    assert list(against_snr.x) == [10, 15]
    np.testing.assert_allclose(against_snr.y, 100 * rows["eer"].to_numpy().reshape(3, 2)[:0:-1, 1])


def test_normal_scores_give_the_det_curve_of_theory(tmp_path):
    run = planted_run(tmp_path / "run", {"a": {"gap": 2}}, corpus={"takes": 60}, conditions={"clean": []})
    [chart] = det_curves(run.standings())
    [panel] = chart.panels
    [curve] = panel.series
    middle = (curve.x > 2) & (curve.x < 40)
    expected = stats.norm.cdf(stats.norm.isf(curve.x / 100) - 2)
    np.testing.assert_allclose(curve.y[middle] / 100, expected[middle], atol=0.06)
    assert panel.x.scale == panel.y.scale == "probit"


def test_500_cells_stay_small(tmp_path):
    run = planted_run(
        tmp_path / "run",
        {"a-scorer-with-a-long-name": {"gap": np.linspace(1, 4, 100).round(2).tolist()}},
        corpus={"names": tuple("abcdefg"), "takes": 2},
        conditions={"noisy": {"use": Handicap, "snr_db": [20, 18, 16, 14, 12]}},
        metrics=["eer"],
    )
    assert (run.folder / "report.html").stat().st_size < 2_500_000
