import pytest


@pytest.fixture
def restricted(space):
    """A namespace that refuses any pod below the `restricted` standard."""
    space.kubectl("label", "namespace", space.name, "pod-security.kubernetes.io/enforce=restricted")
    return space
