"""What a package watches, and the runs that start by themselves."""

from typing import Any

from pydantic import Field

from kudo_py.api.base import Model, Values

DEFAULT_KEEP = 7


class Probe(Model):
    """A command that asks the application for its state, in each of some pods."""

    name: str = ""
    """The key in `probes`, which maps each pod's name to its latest result, or to none."""
    pod: str = ""
    """The name of the one pod to ask."""
    selector: dict[str, str] | None = None
    """Labels that select among the Instance's pods, ready or not, instead of `pod`."""
    container: str = ""
    """The container. The default is the one that `kubectl exec` would choose."""
    command: tuple[str, ...] | None = None
    """The program and its arguments. They are not run in a shell."""
    stdin: str = ""
    """The command's standard input. That of a stream stays open afterwards."""
    type: str = ""
    """The parameter type as which a result is read. The default is `string`. An `array` or a
    `map` must be printed as JSON."""
    every: str = ""
    """How often to run the command. The default is `30s`. For a stream, how often to send it
    `stdin`, or an empty line, again."""
    stream: bool = False
    """Whether the command keeps running, and each line that it prints is a result."""
    timeout: str = ""
    """How long to wait for a result before it counts as none. The default is `5s`."""


class Check(Model):
    """A condition that must hold for the Instance to be `Ready`."""

    name: str = ""
    """The key in `checks`."""
    ok: Any = None
    """A Jinja expression that is true when all is well."""
    message: str = ""
    """What `Ready` says while the check fails. Its Jinja is rendered as the check begins to."""
    for_duration: str = Field("", alias="for")
    """How long `ok` must be false before the check fails."""


class Trigger(Model):
    """A trigger creates a PlanRun when a condition holds."""

    name: str = ""
    """A name that is unique among the triggers. Their PlanRuns have it as the label
    `kudo.dev/trigger`."""
    when: Any = None
    """A Jinja expression that is true when the plan should run."""
    for_duration: str = Field("", alias="for")
    """How long `when` must be true first."""
    plan: str = ""
    """The plan to run."""
    inputs: Values = {}
    """Values for the plan's inputs. Texts in them may contain Jinja."""
    cooldown: str = "1m"
    """The least time from a firing, and from the end of its run, to the next firing."""
    limit: int = 3
    """The maximum number of runs in a row after which `when` was still true."""


class Recovery(Model):
    """The plan to run when an Instance stays unhealthy."""

    plan: str = ""
    """The plan to run."""
    after: str = "5m"
    """How long an object must be unhealthy or a check failed first, and how long to wait between
    runs."""
    limit: int = 3
    """The maximum number of runs in a row after which the Instance was still unhealthy."""


class Schedule(Model):
    """A schedule creates a PlanRun at set times."""

    name: str
    """A name that is unique among the schedules. The schedule's PlanRuns have it as the label
    `kudo.dev/schedule`."""
    plan: str = ""
    """The plan to run. An Instance's schedule without one changes the package's schedule of the
    same name, in the fields that it sets."""
    cron: str = ""
    """A cron expression, such as `0 3 * * *` or `@daily`. A package can name a parameter here and
    in `timeZone`, as `{{ params.NAME }}`."""
    time_zone: str = ""
    """A tz database name, such as `Europe/Berlin`. The default is UTC."""
    inputs: Values = {}
    """Values for the plan's inputs, each as YAML or as a string of YAML."""
    keep: int | None = None
    """How many finished PlanRuns to keep. The default is 7. The latest that completed is always
    kept."""
    suspend: bool | None = None
    """While this is true, the schedule does not fire."""
