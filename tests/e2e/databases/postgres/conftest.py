import pytest

from tests.e2e.databases.postgres.server import Postgres


@pytest.fixture
def db(restricted):
    return Postgres(restricted)
