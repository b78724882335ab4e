"""Finds the Secrets that both a Certificate task and a template would write."""

from collections.abc import Iterator

from kudo_py.engine.data.certificates import CertificateRequest
from kudo_py.engine.objects.metadata import ref_of
from kudo_py.packages.verify.analysis import TemplateProblem
from kudo_py.render import Manifest


def clashes(applied: list[Manifest]) -> Iterator[TemplateProblem]:
    issued = [each for each in applied if CertificateRequest.in_manifest(each.body)]
    makers = {ref_of(each.body).key: each.template for each in applied if each not in issued}
    for each in issued:
        if template := makers.get((ref := ref_of(each.body)).key):
            problem = f"{template} also makes {ref}, and each would overwrite the other."
            yield TemplateProblem(each.template, 0, f"{problem} Rename one.")
