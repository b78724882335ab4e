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
    """A setting that an Instance may give a value."""

    name: str = ""
    """The key in an Instance's `spec.parameters`, and in a template's `params`."""
    display_name: str = ""
    """A name for people to read."""
    description: str = ""
    """What it is for."""
    value_type: str = Field("", alias="value-type")
    """One of `string` (the default), `integer`, `number`, `boolean`, `array` and `map`."""
    default: Any = None
    """The value when an Instance gives none: natural YAML, or that YAML as a string."""
    required: bool = False
    """Whether an Instance must give a value. It matters only when there is no default."""
    immutable: bool = False
    """Whether the value is fixed once the Instance is installed."""
    enum: tuple[Any, ...] = ()
    """The only values allowed."""
    minimum: Bound | None = None
    """The least that an integer or a number may be."""
    maximum: Bound | None = None
    """The most that an integer or a number may be."""
    pattern: str = ""
    """A regular expression (RE2) that a string must match. Anchor it with `^` and `$`."""
    json_schema: Any = Field(None, alias="schema")
    """A JSON Schema that the value must fit."""
    trigger: str = ""
    """The plan to run when the value changes. By default `update`, or else `deploy`."""
    secret: bool = False
    """Whether the value is kept out of status, events, logs and error messages."""
    generate: bool = False
    """Whether a random secret value is made, once, when an Instance gives none. It is kept in a
    Secret that outlives the Instance."""
    chart_value: str = ""
    """The value of the Helm chart that it sets, as a path such as `image.tag`. A map is then
    merged with its default, and without a type it takes any YAML."""

    @property
    def is_secret(self) -> bool:
        return self.secret or self.generate


class PipeEntry(Model):
    """A file that a Pipe task keeps."""

    file: str = ""
    """The path of a file to store whole."""
    env_file: str = ""
    """The path of a file of KEY=VALUE lines."""
    kind: str = ""
    """Secret or ConfigMap."""
    key: str = ""
    """The name by which templates find it."""


class TaskOutput(Model):
    """An output that an Apply task sets."""

    name: str = ""
    """The key in `status.outputs`, and in a template's `outputs`."""
    file: str = ""
    """The path of a file that the task's Job writes, on one of its volumes."""
    type: str = ""
    """How the file's text is read. The types are those of parameters."""
    default: Any = None
    """What stands in for the file if the Job does not write it."""
    secret: bool = False
    """Whether the file goes into a Secret. The output is then that Secret's name."""
    value: str = ""
    """In place of `file`: Jinja. It is set once the objects are applied, even if they then fail."""


class TaskSpec(Model):
    """The task's settings. Each kind reads its own."""

    resources: tuple[str, ...] | None = None
    """Apply, Delete and Toggle: the names of the templates, in order."""
    outputs: tuple[TaskOutput, ...] = ()
    """Apply: the outputs that it sets."""
    parameter: str = ""
    """Toggle: the boolean parameter that chooses between applying and deleting."""
    done: bool = False
    """Dummy: finish. Without it the task never does."""
    want_err: bool = False
    """Dummy: report an error that is retried."""
    fatal: bool = False
    """Dummy: with `wantErr`, fail the plan."""
    pod: str = ""
    """Pipe: the template of the pod that makes the files. Exec: the name of the pod."""
    pipe: tuple[PipeEntry, ...] | None = None
    """Pipe: the files to keep."""
    package: str = ""
    """KudoOperator: the operator to install."""
    instance_name: str = ""
    """KudoOperator: the name of its Instance. By default `<parent>-<package>`."""
    app_version: str = ""
    """KudoOperator: its application version."""
    operator_version: str = ""
    """KudoOperator: its operator version."""
    parameter_file: str = ""
    """KudoOperator: the template of its parameters."""
    selector: dict[str, str] | None = None
    """Exec: in place of `pod`, labels that choose among the Instance's ready pods."""
    container: str = ""
    """Exec: the container. By default, the one that `kubectl exec` would choose."""
    command: tuple[str, ...] | None = None
    """Exec: the program and its arguments. No shell reads them."""
    stdin: str = ""
    """Exec: the command's standard input."""
    output: str = ""
    """Exec: the name in `status.outputs` for what the command prints. KudoOperator: that for the
    child's outputs, by default the task's name."""
    idempotent: bool = False
    """Exec: whether the command may run again when its outcome is unknown."""
    tolerate: str = ""
    """Exec: a failure counts as success if the command's standard error ends with this text."""

    api_version: str = ""
    """Wait: the API version of the object."""
    kind: str = ""
    """Wait: its kind."""
    name: str = ""
    """Wait: its name, which may hold Jinja."""
    condition: str = ""
    """Wait: a CEL expression on the object, `self`. By default the object need only exist."""
    absent: bool = False
    """Wait: wait until there is no such object."""
    duration: str = ""
    """Wait: in place of an object, how long to wait, as in `90s` or `1h30m`."""

    part: str = ""
    """Helm: `crds` or `resources` to apply those of the chart, `delete` to delete its resources
    ahead of `post-delete` hooks, or the hooks to run, such as `pre-install` or `test`."""


class Task(Model):
    """One piece of work that steps can name."""

    name: str = ""
    """The name that steps use."""
    kind: str = ""
    """One of `Apply`, `Delete`, `Toggle`, `Pipe`, `Exec`, `Wait`, `KudoOperator`, `Helm` and
    `Dummy`."""
    spec: TaskSpec = TaskSpec()


class Step(Model):
    """Tasks that belong together. The step is complete when all are done."""

    name: str = ""
    """The name shown in status."""
    tasks: tuple[str, ...] = ()
    """The names of the tasks, which start in this order."""
    sequential: bool = False
    """Whether each task waits until the one before is done. With `forEach`, an item thus goes
    through all of them before the next begins."""
    when: Any = None
    """A Jinja expression. If it is false the step, or the item of `forEach`, is skipped."""
    for_each: Any = None
    """A list, or a Jinja expression that gives one. The tasks run once for each `item`, as the
    phase's strategy says."""
    timeout: str = ""
    """How long one try of the step may take, as in `90s` or `1h30m`."""
    retries: int = 0
    """How many times to try again after a failure, from the task and the item that failed."""
    approval: bool = False
    """Whether the step waits until someone approves it."""


class Phase(Model):
    """A group of steps."""

    name: str = ""
    """The name shown in status."""
    strategy: str = ""
    """`serial`: each step waits for the one before. `parallel`: all start at once.
    The default is `serial` with Jinja and `parallel` with Go templates."""
    steps: tuple[Step, ...] = ()
    """The steps, in order."""


class Plan(Model):
    """A runbook: phases, made of steps, made of tasks."""

    description: str = ""
    """What it is for."""
    inputs: tuple[Parameter, ...] = ()
    """The values that belong to one run, which templates get as `inputs`."""
    timeout: str = ""
    """How long a run may take, as in `90s` or `1h30m`."""
    on_failure: str = ""
    """The plan to run when this one fails, or `rollback` to return the cluster to the last
    completed revision."""
    strategy: str = ""
    """`serial`: each phase waits for the one before. `parallel`: all start at once.
    The default is `serial` with Jinja and `parallel` with Go templates."""
    phases: tuple[Phase, ...] | None = None
    """The phases, in order."""


class Recovery(Model):
    """What to do when an Instance stays unhealthy."""

    plan: str = ""
    """The plan to run."""
    after: str = "5m"
    """How long it must have been unhealthy, and how long to wait between two runs."""
    limit: int = 3
    """How many runs before it is left to a person. An hour of health starts the count again."""


class Output(Model):
    """Something that an Instance tells its clients, or remembers, in `status.outputs`."""

    name: str = ""
    """The key in `status.outputs`, and in a template's `outputs`."""
    description: str = ""
    """What it is."""
    value: Any = None
    """Jinja, worked out whenever a run completes."""
    default: Any = None
    """In place of `value`: Jinja for what it holds until a task sets it."""
    keep: bool = False
    """Whether it outlives the Instance, for another of the same name."""


class HealthRule(Model):
    """When objects of one kind are healthy, in place of the built-in verdict."""

    api_version: str = ""
    """The kind's API version."""
    kind: str = ""
    """The kind."""
    healthy: str = ""
    """A CEL expression on the object, `self`, that is true when it is healthy."""
    failed: str = ""
    """One that is true when it has failed, which fails the plan. It is asked first."""


class PatchTarget(Model):
    """Which objects a patch changes."""

    kind: str = ""
    """Their kind."""
    name: str = ""
    """The name of one, which may hold Jinja. By default, all of that kind."""


class Patch(Model):
    """A change to objects, between their rendering and their use."""

    template: str = ""
    """The template of a strategic merge patch."""
    target: PatchTarget = PatchTarget()
    optional: bool = False
    """Whether the CLI accepts the package even if it finds no such object."""


class OperatorVersionSpec(Model):
    """Everything needed to run one version of an application."""

    operator: Reference = Reference()
    """The Operator that this is a version of."""
    version: str = ""
    """The version of the package."""
    app_version: str = ""
    """The version of the application."""
    usage: str = ""
    """How to use it, for `kudo man`: plain text that comes before the parameters and plans."""
    template_engine: TemplateEngine | None = None
    """The language of the templates, which also sets some defaults. When absent it is `jinja`,
    unless the templates are Go templates or hold no template syntax at all."""
    templates: Emptiable[dict[str, str]] = {}
    """Templates of Kubernetes objects, by file name."""
    jinja_templates: tuple[str, ...] = ()
    """With `templateEngine: go`, the files and fields that a flavour wrote in Jinja. They are
    Jinja whatever they are called, and get typed values."""
    base_name: str = ""
    """In a flavour of a KUDO package, that package's name, which Go templates get as
    `.OperatorName`."""
    chart: str = ""
    """A Helm chart for `Helm` tasks: its archive, .tar.xz or .tgz, in base64."""
    patches: tuple[Patch, ...] = ()
    """Changes to the objects of every plan, applied in this order."""
    parameters: tuple[Parameter, ...] = ()
    """What an Instance may set."""
    tasks: tuple[Task, ...] = ()
    """The tasks that plans are made of."""
    plans: dict[str, Emptiable[Plan]] | None = None
    """Plans by name. `deploy` installs; `update`, `upgrade` and `cleanup` run, if they exist,
    on a change of parameters, a change of OperatorVersion, and deletion."""
    outputs: tuple[Output, ...] = ()
    """What an Instance publishes in `status.outputs`."""
    health: tuple[HealthRule, ...] = ()
    """Rules of health, at most one for each kind."""
    drift: DriftMode | None = None
    """What happens when an object is edited or deleted by someone else. The default is `repair`
    with Jinja and `report` with Go templates."""
    prune: bool | None = None
    """Whether to delete the objects that the plans no longer render. The default is true with
    Jinja and false with Go templates."""
    recovery: Recovery | None = None
    custom_resource: CustomResource | None = None
    connection_string: str = ""
    """Accepted and not read."""
    upgradable_from: tuple[Reference, ...] = ()
    """Accepted and not read."""


class OperatorVersionStatus(Model):
    """Empty, unless it has a `customResource`."""

    conditions: tuple[Condition, ...] = ()
    """`KindServed`: whether objects of its kind can use this version, and if not, why."""


class OperatorVersion(Resource):
    """An OperatorVersion holds the templates, parameters and plans of one version of an
    application. Any number of Instances can use it."""

    KIND = "OperatorVersion"
    PLURAL = "operatorversions"

    spec: OperatorVersionSpec = OperatorVersionSpec()
    status: OperatorVersionStatus = OperatorVersionStatus()


def operator_version_name(operator: str, app_version: str, version: str) -> str:
    """KUDO's name, with what Kubernetes refuses (`+build`, capitals) replaced."""
    joined = "-".join(filter(None, (operator, app_version, version))).lower()
    labels = (re.sub("[^-a-z0-9]", "-", label).strip("-") for label in joined.split("."))
    return ".".join(filter(None, labels))
