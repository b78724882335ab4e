"""The OperatorVersion resource."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field, PlainSerializer

from kudo_py.api.base import Emptiable, Model, Reference, Resource
from kudo_py.api.custom_resource import CustomResource
from kudo_py.api.status import Condition

TemplateEngine = Literal["jinja", "go"]
DriftMode = Literal["repair", "report"]
# The API server stores 2.0 as 2, and a spec must equal itself when read back.
Bound = Annotated[
    float,
    Field(allow_inf_nan=False),
    PlainSerializer(lambda bound: int(bound) if bound == int(bound) else bound),
]


class Parameter(Model):
    """A setting that an Instance can give a value."""

    name: str = ""
    """The key in an Instance's `spec.parameters`, and in a template's `params`."""
    display_name: str = ""
    """A human-readable name."""
    description: str = ""
    """What the parameter is for."""
    value_type: str = Field("", alias="value-type")
    """The type: `string` (the default), `integer`, `number`, `boolean`, `array` or `map`."""
    default: Any = None
    """The value to use when none is given, as YAML or as a string of YAML."""
    required: bool = False
    """Whether a value must be given when there is no default."""
    immutable: bool = False
    """Whether the value is fixed once the Instance is installed."""
    enum: tuple[Any, ...] = ()
    """The allowed values."""
    minimum: Bound | None = None
    """The lowest value allowed for an integer or a number."""
    maximum: Bound | None = None
    """The highest value allowed for an integer or a number."""
    pattern: str = ""
    """A regular expression (RE2) that a string must match. Anchor it with `^` and `$`."""
    json_schema: Any = Field(None, alias="schema")
    """A JSON Schema that the value must match."""
    trigger: str = ""
    """The plan to run when the value changes. The default is `update`, or else `deploy`."""
    secret: bool = False
    """Whether the value is kept out of status, events, logs and error messages."""
    generate: bool = False
    """Whether a random secret value is generated, once, when the Instance gives none. It is kept in
    a Secret that outlives the Instance."""
    chart_value: str = ""
    """The Helm chart value that the parameter sets, as a path such as `image.tag`. A map is then
    merged with its default, and a parameter with no type takes any YAML."""

    @property
    def is_secret(self) -> bool:
        return self.secret or self.generate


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
    """KudoOperator: the child Instance's name. The default is `<parent>-<package>`."""
    app_version: str = ""
    """KudoOperator: the application version to install."""
    operator_version: str = ""
    """KudoOperator: the operator version to install."""
    parameter_file: str = ""
    """KudoOperator: the template of the child's parameters."""
    selector: dict[str, str] | None = None
    """Exec: labels that select among the Instance's ready pods, instead of `pod`."""
    container: str = ""
    """Exec: the container. The default is the one that `kubectl exec` would choose."""
    command: tuple[str, ...] | None = None
    """Exec: the program and its arguments. They are not run in a shell."""
    stdin: str = ""
    """Exec: the command's standard input."""
    output: str = ""
    """Exec: the output that stores what the command prints. KudoOperator: the output that stores
    the child's outputs, by default the task's name."""
    idempotent: bool = False
    """Exec: whether the command may run again when its outcome is unknown."""
    tolerate: str = ""
    """Exec: a failure counts as success if the command's standard error ends with this text."""

    api_version: str = ""
    """Wait: the object's API version."""
    kind: str = ""
    """Wait: the object's kind."""
    name: str = ""
    """Wait: the object's name, which may contain Jinja."""
    condition: str = ""
    """Wait: a CEL expression on the object, `self`. Without it the object need only exist."""
    absent: bool = False
    """Wait: whether to wait until the object does not exist."""
    duration: str = ""
    """Wait: a time to wait instead of an object, such as `90s` or `1h30m`."""

    part: str = ""
    """Helm: `crds` or `resources` applies that part of the chart, `delete` deletes its resources
    before `post-delete` hooks, and a hook's name, such as `test`, runs those hooks."""


class Task(Model):
    """A unit of work that steps run."""

    name: str = ""
    """The name by which steps refer to the task."""
    kind: str = ""
    """The task kind: `Apply`, `Delete`, `Toggle`, `Pipe`, `Exec`, `Wait`, `KudoOperator`, `Helm` or
    `Dummy`."""
    spec: TaskSpec = TaskSpec()


class Step(Model):
    """A group of tasks. The step is complete when all of them are done."""

    name: str = ""
    """The name shown in status."""
    tasks: tuple[str, ...] = ()
    """The names of the tasks, which start in this order."""
    sequential: bool = False
    """Whether each task waits for the one before. With `forEach`, one item then finishes all tasks
    before the next item starts."""
    when: Any = None
    """A Jinja expression. If it is false, the step or its `forEach` item is skipped."""
    for_each: Any = None
    """A list, or a Jinja expression that returns one. The tasks run once for each `item`, following
    the phase's strategy."""
    timeout: str = ""
    """How long one try of the step may take, such as `90s` or `1h30m`."""
    retries: int = 0
    """How many times to retry after a failure, from the task and item that failed."""
    approval: bool = False
    """Whether the step waits for approval."""


class Phase(Model):
    """A group of steps."""

    name: str = ""
    """The name shown in status."""
    strategy: str = ""
    """With `serial`, each step waits for the one before. With `parallel`, all start at once. The
    default is `serial` with Jinja and `parallel` with Go templates."""
    steps: tuple[Step, ...] = ()
    """The steps, in order."""


class Plan(Model):
    """A plan is a procedure made of phases, steps and tasks."""

    description: str = ""
    """What the plan is for."""
    inputs: tuple[Parameter, ...] = ()
    """The values given to a single run, which templates read as `inputs`."""
    timeout: str = ""
    """How long a run may take, such as `90s` or `1h30m`."""
    on_failure: str = ""
    """The plan to run when this one fails, or `rollback` to return to the last completed
    revision."""
    strategy: str = ""
    """With `serial`, each phase waits for the one before. With `parallel`, all start at once. The
    default is `serial` with Jinja and `parallel` with Go templates."""
    phases: tuple[Phase, ...] | None = None
    """The phases, in order."""


class Recovery(Model):
    """The plan to run when an Instance stays unhealthy."""

    plan: str = ""
    """The plan to run."""
    after: str = "5m"
    """How long the Instance must be unhealthy first, and how long to wait between runs."""
    limit: int = 3
    """The maximum number of runs. The count resets after an hour of health."""


class Output(Model):
    """A value that an Instance publishes in `status.outputs`."""

    name: str = ""
    """The key in `status.outputs`, and in a template's `outputs`."""
    description: str = ""
    """What the output means."""
    value: Any = None
    """A Jinja template, evaluated whenever a run completes."""
    default: Any = None
    """A Jinja template for the value until a task sets one. Use it instead of `value`."""
    keep: bool = False
    """Whether the output is retained for a later Instance of the same name."""


class HealthRule(Model):
    """A rule that replaces the built-in health check for one kind."""

    api_version: str = ""
    """The kind's API version."""
    kind: str = ""
    """The kind that the rule applies to."""
    healthy: str = ""
    """A CEL expression on the object, `self`, that is true when it is healthy."""
    failed: str = ""
    """A CEL expression that is true when the object has failed, which fails the plan. It is
    evaluated first."""


class PatchTarget(Model):
    """The objects that a patch changes."""

    kind: str = ""
    """The kind of the objects."""
    name: str = ""
    """The name of one object, which may contain Jinja. Without it, all of that kind match."""


class Patch(Model):
    """A change to objects after they are rendered."""

    template: str = ""
    """The template of a strategic merge patch."""
    target: PatchTarget = PatchTarget()
    optional: bool = False
    """Whether the CLI accepts the package even if the patch matches no object."""


class OperatorVersionSpec(Model):
    """Everything needed to run one version of an application."""

    operator: Reference = Reference()
    """The Operator that this is a version of."""
    version: str = ""
    """The version of the package."""
    app_version: str = ""
    """The version of the application."""
    usage: str = ""
    """Plain text that `kudo man` shows before the parameters and plans."""
    template_engine: TemplateEngine | None = None
    """The template language, which also sets some defaults. The default is `jinja`, unless the
    templates are Go templates or have no template syntax at all."""
    templates: Emptiable[dict[str, str]] = {}
    """Templates of Kubernetes objects, by file name."""
    jinja_templates: tuple[str, ...] = ()
    """With `templateEngine: go`, the files and fields that a flavour wrote in Jinja. They are
    Jinja whatever they are called, and get typed values."""
    base_name: str = ""
    """In a flavour of a KUDO package, the base's name, which Go templates read as
    `.OperatorName`."""
    chart: str = ""
    """The Helm chart for `Helm` tasks, as a base64-encoded .tar.xz or .tgz archive."""
    patches: tuple[Patch, ...] = ()
    """Changes to the objects of every plan, applied in this order."""
    parameters: tuple[Parameter, ...] = ()
    """The parameters that an Instance can set."""
    tasks: tuple[Task, ...] = ()
    """The tasks that plans run."""
    plans: dict[str, Emptiable[Plan]] | None = None
    """The plans, by name. `deploy` installs. If they exist, `update` runs when parameters change,
    `upgrade` when the OperatorVersion changes, and `cleanup` on deletion."""
    outputs: tuple[Output, ...] = ()
    """The values that an Instance publishes in `status.outputs`."""
    health: tuple[HealthRule, ...] = ()
    """Health rules, at most one for each kind."""
    drift: DriftMode | None = None
    """What to do when someone else edits or deletes an object. The default is `repair` with Jinja
    and `report` with Go templates."""
    prune: bool | None = None
    """Whether to delete the objects that the plans no longer render. The default is true with
    Jinja and false with Go templates."""
    recovery: Recovery | None = None
    custom_resource: CustomResource | None = None
    connection_string: str = ""
    """This field is ignored."""
    upgradable_from: tuple[Reference, ...] = ()
    """This field is ignored."""


class OperatorVersionStatus(Model):
    """This is empty unless the spec has a `customResource`."""

    conditions: tuple[Condition, ...] = ()
    """`KindServed` says whether typed resources can use this version, and if not, why."""


class OperatorVersion(Resource):
    """An OperatorVersion holds the templates, parameters and plans of one version of an
    application. Any number of Instances can use it."""

    KIND = "OperatorVersion"
    PLURAL = "operatorversions"

    spec: OperatorVersionSpec = OperatorVersionSpec()
    status: OperatorVersionStatus = OperatorVersionStatus()


def operator_version_name(operator: str, app_version: str, version: str) -> str:
    """Return the name that KUDO uses, replacing what Kubernetes rejects (`+build`, capitals)."""
    joined = "-".join(filter(None, (operator, app_version, version))).lower()
    labels = (re.sub("[^-a-z0-9]", "-", label).strip("-") for label in joined.split("."))
    return ".".join(filter(None, labels))
