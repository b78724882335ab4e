"""The Namespace that `install --create-namespace` makes."""

from kudo_py.api.base import Json
from kudo_py.engine.base.trees import dig, merged
from kudo_py.packages.files.findings import Finding, PackageError
from kudo_py.packages.package import Package
from kudo_py.render import Context, Renderer, RenderError
from kudo_py.tasks.rendering.plans import template_set

_HEAD = {"apiVersion": "v1", "kind": "Namespace"}


async def namespace_for(
    package: Package, renderer: Renderer, namespace: str, instance: str, parameters: Json
) -> Json:
    """From the package's `namespaceManifest`, if it has one. The name in that is replaced."""
    body: Json = _HEAD
    if template := package.operator.spec.namespace_manifest:
        context = Context(
            name=instance,
            namespace=namespace,
            params=parameters,
            previous=None,
            operator_name=package.release.name,
            base_name=package.operator_version.spec.base_name,
            operator_version=package.release.operator_version,
            app_version=package.release.app_version,
            plan="",
            phase="",
            step="",
            run=1,
        )
        body = await _rendered(package, renderer, template, context)
    body = merged(body, ("metadata",), {"name": namespace})
    return merged(body, ("metadata", "annotations"), {"created-by": "kudo-cli"})


async def _rendered(package: Package, renderer: Renderer, template: str, context: Context) -> Json:
    templates = template_set(package.parsed_version(context.namespace))
    line, problem = 0, "namespaceManifest names this file, and there is no such template."
    if template in templates.files:
        try:
            body: Json = await renderer.document(templates, template, context)
        except RenderError as error:
            line, problem = error.line or 0, error.problem
        else:
            if _is_namespace(body):
                return body
            problem = "A namespaceManifest must hold one Namespace of apiVersion v1."
    raise PackageError([Finding(package.lineage.template_path(template), line, problem)])


def _is_namespace(body: object) -> bool:
    if not (isinstance(body, dict) and all(body.get(key) == _HEAD[key] for key in _HEAD)):
        return False
    maps = ("metadata",), ("metadata", "annotations")
    return all(isinstance(dig(body, path), dict | None) for path in maps)
