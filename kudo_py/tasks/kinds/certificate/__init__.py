"""Certificate: keeps a TLS certificate from the Instance's own authority in a Secret.

`applies` gives the Secret without its data, which `issuing.py` fills in.
`controller/instance/certificate_renewal.py` renews it between runs.
"""

from collections.abc import Iterator

from kudo_py.api.names import OBJECT_NAME
from kudo_py.api.tasks import Task
from kudo_py.engine.base.outcome import Done, Failed, Outcome
from kudo_py.engine.data import certificates
from kudo_py.engine.data.certificates import DEFAULT_DURATION, CertificateRequest
from kudo_py.engine.objects.artifacts import AUTHORITY_SUFFIX
from kudo_py.engine.parameters.values import shown
from kudo_py.engine.spec import inline
from kudo_py.engine.spec.inputs import why_rejected
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.task_declaration import FieldType, Path, may_hold_jinja
from kudo_py.render import Manifest, RenderError
from kudo_py.tasks.context import TaskContext
from kudo_py.tasks.kinds import apply
from kudo_py.tasks.protocol import TaskKind, preview_by_running
from kudo_py.tasks.rendering.steps import StepRendering


def check(task: Task, parsed_version: ParsedVersion) -> Iterator[str]:
    spec = task.spec
    if not spec.secret:
        yield "has no `secret`. Name the Secret that gets the certificate."
    if not spec.dns_names:
        yield "has no `dnsNames`. List the names by which clients reach the server."
    elif not may_hold_jinja(spec.dns_names) and (
        problem := certificates.why_not_names(spec.dns_names)
    ):
        yield f"is invalid: {problem}"
    durations = [spec.duration or DEFAULT_DURATION, spec.renew_before]
    if not may_hold_jinja(durations) and (problem := certificates.why_not_durations(*durations)):
        yield f"is invalid: {problem}"
    if spec.on_renew and (problem := why_rejected(parsed_version, spec.on_renew, {})):
        yield f"has an `onRenew` that cannot run. {problem}"


async def applies(task: Task, step: StepRendering) -> list[Manifest]:
    return [step.with_standard_metadata("", (await _request(task, step)).manifest())]


async def run(task: Task, ctx: TaskContext) -> Outcome:
    from kudo_py.tasks.kinds.certificate import issuing  # Few commands need its library.

    request, [manifest] = await _request(task, ctx.step), await applies(task, ctx.step)
    if ctx.redactor.holds_secret([request.secret, *request.names]):
        problem = "a name holds a secret value, and a server shows its certificate to everyone."
        return Failed("TaskRenderingError", f'Task "{task.name}": {problem}', final=True)
    await ctx.begin_changes()
    issued = await issuing.for_request(ctx, request, manifest.body)
    if not isinstance(issued, issuing.Issued):
        return issued
    outcome = await apply.put(ctx, [Manifest("", issued.body)], repeatable=True)
    if isinstance(outcome, Done):
        issued.record(ctx)
    return outcome


async def _request(task: Task, step: StepRendering) -> CertificateRequest:
    spec, names = await step.render_spec(task), await step.field_value(task, "dnsNames")
    secret, duration, renew_before = (
        spec.get(field, "").strip() for field in ("secret", "duration", "renewBefore")
    )
    duration = duration or DEFAULT_DURATION
    path = inline.task_path(step.target.parsed_version.spec, task)
    listed = enumerate(names if isinstance(task.spec.dns_names, list) else ())
    timing = "duration" if may_hold_jinja(task.spec.duration) else "renewBefore"
    problems: list[tuple[Path, str]] = [
        (("secret",), _why_not_secret(secret)),
        *((("dnsNames", index), certificates.why_not_names([name])) for index, name in listed),
        (("dnsNames",), certificates.why_not_names(names)),
        ((timing,), certificates.why_not_durations(duration, renew_before)),
    ]
    for field, problem in problems:
        if problem:
            raise RenderError(inline.name_of((*path, *field)), None, problem)
    names = certificates.normalized_names(names)
    return CertificateRequest(secret, names, duration, renew_before, task.spec.on_renew)


def _why_not_secret(name: str) -> str:
    if not OBJECT_NAME.fullmatch(name):
        return f"{shown(name)} cannot be the name of a Secret."
    if name.endswith(AUTHORITY_SUFFIX):
        return f'names that end in "{AUTHORITY_SUFFIX}" are for authorities. Choose another.'
    return ""


KIND = TaskKind(
    name="Certificate",
    fields={
        "secret": FieldType.JINJA,
        "dnsNames": FieldType.JINJA,
        "duration": FieldType.JINJA,
        "renewBefore": FieldType.JINJA,
        "onRenew": FieldType.PLAIN,
    },
    example={"secret": "{{ name }}-tls", "dnsNames": ["{{ name }}"]},
    object_kinds=lambda task: ["Secret"],
    check=check,
    applies=applies,
    has_effects=True,
    begins_changes_itself=True,
    run=run,
    preview=preview_by_running,
)
