"""Renders the fields of probes, which belong to no run."""

from dataclasses import replace

from kudo_py.api.automation import Probe
from kudo_py.api.instance import Instance
from kudo_py.engine.probes.rendered import RenderedProbe
from kudo_py.engine.secrets.sealing import is_sealed
from kudo_py.engine.spec import inline
from kudo_py.engine.spec.declarations import probes
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.parsed_version import DEPLOY
from kudo_py.render import Renderer, RenderError
from kudo_py.tasks.rendering.template_context import RunInfo, TemplateContexts, template_set


async def render_probe(
    renderer: Renderer, instance: Instance, installed: DesiredState, index: int
) -> RenderedProbe:
    """Render one probe of a completed revision with the Instance's outputs.

    Raises `RenderError`, also if what it gives could not run.
    """
    parsed_version, path = installed.parsed_version, ("probes", index)
    fields = dict(probes.jinja_fields(parsed_version.spec, index))
    # To read a secret value that is lost is then an error, and does not send its digest.
    values = installed.revision.parameters
    known = {name: value for name, value in values.items() if not is_sealed(value)}
    installed = replace(installed, revision=installed.revision.replace(parameters=known))
    plan = DEPLOY if DEPLOY in parsed_version.plans else next(iter(parsed_version.plans))
    contexts = TemplateContexts(instance, installed, plan, RunInfo(0, "", {}, installed.revision))
    rendered = await renderer.evaluate(
        template_set(parsed_version),
        list(map(inline.name_of, fields)),
        contexts.build(instance.status.outputs),
        as_text=True,
        tenant=instance.metadata.namespace,
    )
    texts, written = dict(zip(fields, rendered, strict=True)), parsed_version.spec.probes[index]
    probe = RenderedProbe.of(
        Probe.model_validate(inline.with_texts(written.to_json(), texts.get, path))
    )
    for inside, problem in probe.problems():
        raise RenderError(inline.name_of((*path, *inside)), None, problem)
    return probe
