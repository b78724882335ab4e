from tests.support.offline_cli import kudo  # noqa: F401 (a fixture)
