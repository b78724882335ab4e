"""The tasks of an OperatorVersion."""

from typing import Any

from kudo_py.api.base import Model, Values
from kudo_py.api.parameters import ParameterSource


class PipeEntry(Model):
    """A file that a Pipe task stores."""

    file: str = ""
    """The path of a file to store whole."""
    env_file: str = ""
    """The path of a file of KEY=VALUE lines."""
    kind: str = ""
    """The kind that stores the file: Secret or ConfigMap."""
    key: str = ""
    """The name by which templates refer to it."""


class TaskOutput(Model):
    """An output that an Apply task sets."""

    name: str = ""
    """The key in `status.outputs`, and in a template's `outputs`."""
    file: str = ""
    """The path of a file that the task's Job writes on one of its volumes."""
    type: str = ""
    """The parameter type as which the file's text is read."""
    default: Any = None
    """The value to use if the Job does not write the file."""
    secret: bool = False
    """Whether the file goes into a Secret. The output is then that Secret's name."""
    value: str = ""
    """A Jinja template to use instead of `file`. The output is set once the objects are applied,
    even if they then fail."""


class TaskSpec(Model):
    """The task's settings. Each field names the task kinds that read it."""

    resources: tuple[str, ...] | None = None
    """Apply, Delete and Toggle: the names of the templates, in order."""
    outputs: tuple[TaskOutput, ...] = ()
    """Apply: the outputs that the task sets."""
    parameter: str = ""
    """Toggle: the boolean parameter that chooses between applying and deleting."""
    done: bool = False
    """Dummy: whether the task completes. Without this it never does."""
    want_err: bool = False
    """Dummy: whether to report an error that is retried."""
    fatal: bool = False
    """Dummy: whether the error of `wantErr` fails the plan."""
    pod: str = ""
    """Pipe: the template of the pod that writes the files. Exec: the name of the pod."""
    pipe: tuple[PipeEntry, ...] | None = None
    """Pipe: the files to store."""
    package: str = ""
    """KudoOperator: the operator to install."""
    instance_name: str = ""
    """KudoOperator: the child Instance's name, which may contain Jinja. The default is
    `<parent>-<package>`."""
    app_version: str = ""
    """KudoOperator: the application version to install."""
    operator_version: str = ""
    """KudoOperator: the operator version to install."""
    parameter_file: str = ""
    """KudoOperator: the template of the child's parameters."""
    parameters_from: tuple[ParameterSource, ...] = ()
    """KudoOperator: the child's `parametersFrom`, which may contain Jinja."""
    selector: dict[str, str] | None = None
    """Exec: labels that select among the Instance's ready pods, instead of `pod`. Get: labels that
    select objects, instead of `name`."""
    container: str = ""
    """Exec: the container. The default is the one that `kubectl exec` would choose."""
    command: tuple[str, ...] | None = None
    """Exec: the program and its arguments. They are not run in a shell."""
    stdin: str = ""
    """Exec: the command's standard input."""
    output: str = ""
    """Exec: the output that stores what the command prints. KudoOperator: the output that stores
    the child's outputs, by default the task's name. Get and Set: the output that stores `value`.
    RunPlan: the output that stores the other Instance's outputs."""
    type: str = ""
    """Exec: the parameter type as which `output` and `until` read what the command prints. The
    default is `string`. An `array` or a `map` must be printed as JSON."""
    idempotent: bool = False
    """Exec: whether the command may run again when its outcome is unknown."""
    tolerate: str = ""
    """Exec: a failure counts as success if the command's standard error ends with this text."""
    while_terminating: bool = False
    """Exec: whether the command may run in the `pod` while that is being deleted. Otherwise it
    waits for the pod's replacement."""
    until: str = ""
    """Exec: a Jinja expression on `result`, the command's standard output. The command runs again
    until it succeeds and this is true."""
    every: str = ""
    """Exec: the pause between the runs of `until`, by default `2s`. It may contain Jinja."""

    api_version: str = ""
    """Wait and Get: the object's API version."""
    kind: str = ""
    """Wait and Get: the object's kind."""
    name: str = ""
    """Wait and Get: the object's name, which may contain Jinja."""
    condition: str = ""
    """Wait: a CEL expression on the object, `self`. Without it the object need only exist."""
    absent: bool = False
    """Wait: whether to wait until the object does not exist."""
    duration: str = ""
    """Wait: a time to wait instead of an object, such as `90s` or `1h30m`, which may contain
    Jinja. Certificate: how long it is valid, by default `2160h`, which is 90 days."""

    value: Any = None
    """Get: a CEL expression on `self`, which is the object, or the list that `selector` gives.
    Set: any value, with Jinja in its texts. A lone `{{ … }}` keeps its type."""
    default: Any = None
    """Get: the output if there is no such object or field. Without it the task then fails."""

    instance: str = ""
    """RunPlan: the name of another Instance in the namespace."""
    plan: str = ""
    """RunPlan: the plan to run."""
    inputs: Values = {}
    """RunPlan: values for the plan's inputs. None may be secret."""

    secret: str = ""
    """Certificate: the name of the Secret that holds the certificate."""
    dns_names: Any = None
    """Certificate: a list of DNS names and IP addresses, or Jinja that gives one."""
    renew_before: str = ""
    """Certificate: how long before it expires it is renewed, by default a third of `duration`."""
    on_renew: str = ""
    """Certificate: the plan to run after the certificate is replaced."""

    force_after: str = ""
    """Delete: how long to wait for a pod on an unreachable node before removing it by force.
    Without this the task waits for the node."""

    part: str = ""
    """Helm: `crds` or `resources` applies that part of the chart, `delete` deletes its resources
    before `post-delete` hooks, and a hook's name, such as `test`, runs those hooks."""


class Task(Model):
    """A unit of work that steps run."""

    name: str = ""
    """The name by which steps refer to the task."""
    kind: str = ""
    """The task kind: `Apply`, `Delete`, `Toggle`, `Pipe`, `Exec`, `Wait`, `Get`, `Set`,
    `RunPlan`, `Certificate`, `KudoOperator`, `Helm` or `Dummy`."""
    spec: TaskSpec = TaskSpec()
