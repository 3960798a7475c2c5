import os
from pathlib import Path

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def shared_cache(tmp_path_factory):
    """Tests never touch the user's cache, and keep to one thread so that they can run side by side."""
    with pytest.MonkeyPatch.context() as patch, threadpool_limits(1):
        patch.setenv("ADAPTBENCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache of this test's own."""
    monkeypatch.setenv("ADAPTBENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings."""
    folder = os.environ.get("ADAPTBENCH_DATA", "")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs real speech: set ADAPTBENCH_DATA to the folder that holds it")
    return Path(folder).resolve()
