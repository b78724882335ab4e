"""What operator.yaml and params.yaml may hold."""

from typing import Any, Literal

from kudo_py.api.base import Model
from kudo_py.api.operator import Maintainer
from kudo_py.api.operator_version import Plan, Task, TemplateEngine


class OperatorFile(Model):
    api_version: Literal["kudo.dev/v1beta1"] | None = None
    name: str
    operator_version: str
    app_version: str = ""
    template_engine: TemplateEngine | None = None
    description: str = ""
    kudo_version: str = ""
    kubernetes_version: str = ""
    url: str = ""
    namespace_manifest: str = ""
    maintainers: tuple[Maintainer, ...] = ()
    tasks: tuple[Task, ...] = ()
    plans: dict[str, Plan] = {}


class ParameterEntry(Model):
    name: str
    display_name: str = ""
    description: str = ""
    type: str = ""
    default: Any = None
    required: bool = True
    immutable: bool = False
    enum: tuple[Any, ...] = ()
    trigger: str = ""
    # For tools that draw a form. These do not reach the cluster.
    group: str = ""
    hint: str = ""
    advanced: bool = False


class Group(Model):
    name: str
    display_name: str = ""
    description: str = ""
    prio: int = 0


class ParamsFile(Model):
    api_version: Literal["kudo.dev/v1beta1"] | None = None
    parameters: tuple[ParameterEntry, ...] = ()
    groups: tuple[Group, ...] = ()
