from tests.integration.cli.conftest import kudo

__all__ = ["kudo"]
