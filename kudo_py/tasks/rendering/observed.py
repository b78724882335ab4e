"""Evaluates a field of a check or a trigger, which belongs to no run."""

from dataclasses import replace

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.engine.secrets.sealing import is_sealed
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.render import Renderer
from kudo_py.render.observed import Evaluation
from kudo_py.tasks.rendering.template_context import RunInfo, TemplateContexts, template_set


async def evaluate_observed(
    renderer: Renderer,
    instance: Instance,
    installed: DesiredState,
    name: str,
    observed: Json,
    *,
    as_text: bool = False,
) -> Evaluation:
    """Evaluate the field with `probes`, `checks`, `unhealthy` and `outputs` from `observed`."""
    parsed_version, revision = installed.parsed_version, installed.revision
    # To read a secret value that is lost is then an error, and not a comparison with a digest.
    known = {key: value for key, value in revision.parameters.items() if not is_sealed(value)}
    target = replace(installed, revision=revision.replace(parameters=known))
    any_plan = next(iter(parsed_version.plans))
    contexts = TemplateContexts(instance, target, any_plan, RunInfo(0, "", {}, None))
    context = replace(contexts.build({}), observed=observed)
    return await renderer.observe(template_set(parsed_version), name, context, as_text=as_text)
