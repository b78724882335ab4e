import pytest

from kudo_py import kyaml
from kudo_py.sandbox.download import helm_program
from tests.support.offline_cli import kudo  # noqa: F401 (a fixture)


@pytest.fixture(scope="session", autouse=True)
def helm_is_fetched():
    helm_program()


@pytest.fixture
def imported(kudo, tmp_path):
    def run(chart, *flags, to="package"):
        done = kudo("package", "import", "helm", chart, "--destination", tmp_path / to, *flags)
        assert done.code == 0, done.err
        return tmp_path / to

    return run


@pytest.fixture
def refusal(kudo, tmp_path):
    def run(chart, *flags):
        done = kudo("package", "import", "helm", chart, "-d", tmp_path / "package", *flags)
        assert done.code
        assert not (tmp_path / "package").exists()
        return done.err

    return run


@pytest.fixture
def render(kudo):
    def run(package, *flags):
        done = kudo("package", "render", package, "--instance", "it", "-n", "there", *flags)
        assert done.code == 0, done.err
        return kyaml.load_all(done.out, source="the output")

    return run
