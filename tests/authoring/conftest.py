import pytest

from small_runs import without_html


@pytest.fixture(autouse=True)
def no_reports():
    with without_html():
        yield
