"""What a package watches, and the runs that start by themselves."""

from kudo_py.api.base import Model, Values


class Recovery(Model):
    """The plan to run when an Instance stays unhealthy."""

    plan: str = ""
    """The plan to run."""
    after: str = "5m"
    """How long the Instance must be unhealthy first, and how long to wait between runs."""
    limit: int = 3
    """The maximum number of runs. The count resets after an hour of health."""


class Schedule(Model):
    """A schedule creates a PlanRun at set times."""

    name: str
    """A name that is unique within the Instance. The schedule's PlanRuns have it as the label
    `kudo.dev/schedule`."""
    plan: str
    """The plan to run."""
    cron: str
    """A cron expression, such as `0 3 * * *` or `@daily`."""
    time_zone: str = ""
    """A tz database name, such as `Europe/Berlin`. The default is UTC."""
    inputs: Values = {}
    """Values for the plan's inputs, each as YAML or as a string of YAML."""
    keep: int = 7
    """How many finished PlanRuns to keep. The latest that completed is always kept."""
