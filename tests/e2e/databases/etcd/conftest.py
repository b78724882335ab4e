import pytest

from tests.e2e.databases.etcd.members import Etcd


@pytest.fixture
def db(restricted):
    return Etcd(restricted)
