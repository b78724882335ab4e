import pytest

from tests.e2e.databases.mariadb.server import MariaDB


@pytest.fixture
def db(restricted):
    return MariaDB(restricted)
