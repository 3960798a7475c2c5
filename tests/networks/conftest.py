import pytest

from tiny_networks import random_network, save, trained_network


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    return save(tmp_path_factory.mktemp("trained"), trained_network())


@pytest.fixture(scope="session")
def untrained(tmp_path_factory):
    return save(tmp_path_factory.mktemp("untrained"), random_network())
