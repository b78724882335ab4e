"""A Job's pod that keeps terminating until the test releases it."""


def slow_to_stop(space):
    """Return the name of the Job's pod, which from now on stays until it is let go."""
    name = space.wait_for("Pod")["metadata"]["name"]
    space.patch("Pod", name, {"metadata": {"finalizers": ["example.com/still-running"]}})
    return name


def let_go(space, pod):
    space.patch("Pod", pod, {"metadata": {"finalizers": None}})
