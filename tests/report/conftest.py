import pytest

from planted_runs import AWKWARD_LABELS, AWKWARD_SPEAKERS, Handicap, planted_run


@pytest.fixture(scope="session")
def ranked(tmp_path_factory):
    """Twelve speakers tested. `good` and `twin` are equal, and `fragile` beats both until it fails."""
    scorings = {
        "poor": {"gap": 1.2, "luck": 1},
        "good": {"gap": 3, "gain": 0.5},
        "twin": {"gap": 3, "gain": 0.5, "luck": 2},
        "fragile": {"gap": 5, "fragile": True},
    }
    return planted_run(tmp_path_factory.mktemp("runs") / "ranked", scorings)


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    """Users' text in every place that a report shows it."""
    return planted_run(
        tmp_path_factory.mktemp("runs") / "awkward",
        {label: {"gap": 1 + number / 4, "luck": number} for number, label in enumerate(AWKWARD_LABELS)},
        corpus={"names": ("x", "y", *AWKWARD_SPEAKERS)},
        protocol={"background": ["x", "y"]},
        conditions={"@clean": [], "<i>$a_b$</i>": {"use": Handicap, "snr_db": [15, 10]}},
    )
