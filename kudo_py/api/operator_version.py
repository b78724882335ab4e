"""The OperatorVersion resource."""

import re
from typing import Any, Literal

from kudo_py.api.automation import Check, Probe, Recovery, Schedule, Trigger
from kudo_py.api.base import Emptiable, Model, Reference, Resource
from kudo_py.api.custom_resource import CustomResource
from kudo_py.api.parameters import Parameter, Validation
from kudo_py.api.plans import Plan
from kudo_py.api.status import Condition
from kudo_py.api.tasks import Task

TemplateEngine = Literal["jinja", "go"]
DriftMode = Literal["repair", "report"]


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
    imports: Emptiable[dict[str, str]] = {}
    """Templates whose macros and variables every Jinja template and expression can use, each
    under its key."""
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
    validations: tuple[Validation, ...] = ()
    """Rules across the parameters."""
    tasks: tuple[Task, ...] = ()
    """The tasks that plans run."""
    plans: dict[str, Emptiable[Plan]] | None = None
    """The plans, by name. `deploy` installs. If they exist, `update` runs when parameters change,
    `upgrade` when the OperatorVersion changes, and `cleanup` on deletion."""
    outputs: tuple[Output, ...] = ()
    """The values that an Instance publishes in `status.outputs`."""
    health: tuple[HealthRule, ...] = ()
    """Health rules, at most one for each kind."""
    probes: tuple[Probe, ...] = ()
    """Commands that ask the application for its state."""
    checks: tuple[Check, ...] = ()
    """What `Ready` requires besides healthy objects."""
    triggers: tuple[Trigger, ...] = ()
    """Plans to run when a condition holds."""
    schedules: tuple[Schedule, ...] = ()
    """Plans to run at set times. An Instance's schedule replaces the one of the same name."""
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
