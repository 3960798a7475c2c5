import pytest

from planted_voices import MODELS


@pytest.fixture(params=MODELS)
def model(request):
    """The model of each task."""
    return MODELS[request.param]
