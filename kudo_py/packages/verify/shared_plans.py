"""Finds the objects that a `shared` plan would change although a lifecycle plan manages them."""

from collections.abc import Iterator

from kudo_py.engine.objects.health import runs_once
from kudo_py.engine.objects.metadata import ref_of
from kudo_py.engine.runs.shared_objects import refusal_message
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.packages.verify.analysis import TemplateProblem
from kudo_py.render import Manifest


def problems(
    parsed_version: ParsedVersion, rendered: dict[str, list[Manifest]]
) -> Iterator[TemplateProblem]:
    """Yield a problem for each such object. `rendered` has the objects of each plan."""
    managed = {
        ref_of(each.body).key
        for plan in parsed_version.lifecycle_plans
        for each in rendered.get(plan, ())
        if not runs_once(each.body)
    }
    for plan, manifests in rendered.items():
        for each in manifests if parsed_version.plans[plan].concurrency == "shared" else ():
            if (ref := ref_of(each.body)).key in managed:
                yield TemplateProblem(each.template, 0, refusal_message(plan, ref))
