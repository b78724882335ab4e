"""Reads every Instance and package in a cluster, to find what a migration would change or break."""

from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.operator_version import OperatorVersion
from kudo_py.engine.base.plan_steps import steps_of
from kudo_py.engine.base.trees import dig
from kudo_py.engine.objects.conversion import converted
from kudo_py.engine.objects.kinds import group_kind
from kudo_py.engine.objects.metadata import ref_of
from kudo_py.engine.spec import outputs, validation
from kudo_py.engine.spec.desired_state import Blocker, DesiredState, resolve
from kudo_py.engine.spec.inputs import resolve_inputs
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.installation.kudo_migration import findings, rights
from kudo_py.installation.kudo_migration.conflicts import RenderedObject, find_conflicts
from kudo_py.installation.kudo_migration.findings import (
    FindingCategory,
    MigrationFinding,
    subject_of,
)
from kudo_py.installation.manifests import SYSTEM_NAMESPACE, rules_added_to_admin
from kudo_py.kube import Client, Kind
from kudo_py.kube.discovery import Discovery
from kudo_py.kube.kinds import CLUSTER_ROLE, CLUSTER_ROLE_BINDING, CONFIG_MAP, CRD, is_name
from kudo_py.render import Manifest, Renderer, RenderError
from kudo_py.tasks.registry import KINDS, check_task
from kudo_py.tasks.rendering.plans import PlanRendering
from kudo_py.tasks.rendering.template_context import template_set
from kudo_py.tasks.simulation.planned_objects import applied_at


async def check_migration(client: Client) -> list[MigrationFinding]:
    """Return what migrating from KUDO would change or break. Write nothing."""
    discovery = Discovery(client)
    if not await discovery.find(Kind.of(Instance).api_version, Instance.KIND):
        return []
    versions = (await client.get(Kind.of(OperatorVersion).path()))["items"]
    parsed = (ParsedVersion(body, KINDS) for body in versions)
    operator_versions = {each.key: each for each in parsed}
    findings: list[MigrationFinding] = []
    async with Renderer() as renderer:
        checker = _MigrationChecker(client, discovery, renderer, await _TenantRights.read(client))
        for parsed_version in operator_versions.values():
            findings += await checker.check_package(parsed_version)
        for body in (await client.get(Kind.of(Instance).path()))["items"]:
            instance = Instance.model_validate(body)
            its = operator_versions.get(instance.operator_version_key)
            findings += [each async for each in checker.check_instance(instance, its)]
    findings += [each async for each in find_conflicts(client, checker.rendered)]
    return list(dict.fromkeys(findings))


@dataclass(frozen=True)
class _TenantRights:
    """What an Instance will be allowed to do, with the add-ons and overrides in place."""

    rules: list[Json]
    is_cluster_admin: bool
    shared: set[str]

    @classmethod
    async def read(cls, client: Client) -> "_TenantRights":
        admin = await client.get(CLUSTER_ROLE.path(name="admin"))
        add_on = await client.find(CLUSTER_ROLE_BINDING.path(name="kudo-compatible"))
        settings = {"SHARED_NAMESPACES": SYSTEM_NAMESPACE}
        for source in ("kudo-controller-overrides", "kudo-compatible"):  # As the pod reads them.
            settings |= (await client.find(CONFIG_MAP.path(SYSTEM_NAMESPACE, source)) or {}).get(
                "data", {}
            )
        return cls(
            [*(admin.get("rules") or ()), *rules_added_to_admin()],
            add_on is not None,
            {name.strip() for name in settings["SHARED_NAMESPACES"].split(",")},
        )


@dataclass(frozen=True)
class _MigrationChecker:
    client: Client
    discovery: Discovery
    renderer: Renderer
    tenant: _TenantRights
    rendered: list[RenderedObject] = field(default_factory=list)
    _unparsed: set[str] = field(default_factory=set)

    async def check_package(self, parsed_version: ParsedVersion) -> list[MigrationFinding]:
        faults = validation.blocking_faults(parsed_version)
        for plan in parsed_version.plans:
            faults += validation.plan_faults(parsed_version, plan, check_task)
        errors = await self.renderer.check(template_set(parsed_version))
        self._unparsed.update(map(str, errors))
        subject = f"operatorversion {parsed_version.namespace}/{parsed_version.name}"
        details = [*(fault.message for fault in faults), *map(str, errors)]
        return [MigrationFinding(FindingCategory.BROKEN, subject, detail) for detail in details]

    async def check_instance(
        self, instance: Instance, parsed_version: ParsedVersion | None
    ) -> AsyncIterator[MigrationFinding]:
        subject, own = subject_of(instance), instance.metadata.namespace
        source, _ = instance.operator_version_key
        if source != own and not {source, "*"} & self.tenant.shared:
            yield MigrationFinding(
                FindingCategory.RIGHTS, subject, f'its OperatorVersion is in namespace "{source}"'
            )
        if own == SYSTEM_NAMESPACE:
            yield MigrationFinding(
                FindingCategory.POD_SECURITY, subject, f'"{SYSTEM_NAMESPACE}" comes to enforce it'
            )
        desired = resolve(instance, parsed_version)
        if isinstance(desired, Blocker):
            yield MigrationFinding(FindingCategory.HELD, subject, desired.message)
            return
        instance = findings.with_migrated_status(instance, desired)
        if change := findings.predict_next_plan(instance, desired):
            yield change
        manifests, errors = await self._rendered(instance, desired)
        for error in errors:
            yield MigrationFinding(FindingCategory.BROKEN, subject, error)
        defined = {_kind_defined_by(each.body) for each in manifests}
        for manifest in manifests:
            body = converted(manifest.body) or manifest.body
            if kind := await self._kind(body):
                served = Manifest(manifest.template, body)
                self.rendered.append(RenderedObject(instance, desired.parsed_version, kind, served))
            async for category, detail in self._check_object(instance, manifest.body, defined):
                yield MigrationFinding(category, subject, f"{manifest.template}: {detail}")

    async def _rendered(
        self, instance: Instance, desired: DesiredState
    ) -> tuple[list[Manifest], list[str]]:
        """Return what all its plans apply, and the errors that `check_package` could not see.

        It is not an error if a step lacks a value that only a run would give it.
        """
        parsed_version, manifests, errors = desired.parsed_version, [], []
        for name, plan in parsed_version.plans.items():
            if any(validation.plan_faults(parsed_version, name, check_task)):
                continue
            rendering = PlanRendering(self.renderer, instance, desired, name)
            _, lacking_inputs = resolve_inputs(parsed_version, name, {})
            for position, _, _ in steps_of(plan):
                try:
                    manifests += await applied_at(rendering, [position])
                except RenderError as error:
                    if not (
                        lacking_inputs or outputs.may_be_awaited_by(error.template, parsed_version)
                    ):
                        errors.append(str(error))
        return manifests, [each for each in errors if each not in self._unparsed]

    async def _check_object(
        self, instance: Instance, body: Json, defined: set[tuple[str, str] | None]
    ) -> AsyncIterator[tuple[FindingCategory, str]]:
        kind = await self._kind(body)
        written = f"{body['kind']} {body['apiVersion']}"
        if (successor := converted(body)) and (newer := await self._kind(successor)):
            yield FindingCategory.CONVERTED, f"{written} becomes {newer.api_version}"
            kind = newer
        if kind is None:
            if group_kind(body) not in defined:
                yield FindingCategory.UNSERVED, written
        elif not (self.tenant.is_cluster_admin or instance.spec.service_account_name) and (
            need := await self._beyond_admin(kind, body)
        ):
            yield FindingCategory.RIGHTS, f"{ref_of(body)} {need}"

    async def _kind(self, body: Json) -> Kind | None:
        if not all(map(is_name, body["apiVersion"].split("/", 1))):
            return None
        return await self.discovery.find(body["apiVersion"], body["kind"])

    async def _beyond_admin(self, kind: Kind, body: Json) -> str:
        if not kind.namespaced:
            return "is cluster-scoped"
        if right := rights.first_missing_right(self.tenant.rules, rights.rules_to_manage(kind)):
            return f'takes "{right}", which `admin` lacks'
        if kind.group == CLUSTER_ROLE.group and (
            right := rights.first_missing_right(self.tenant.rules, await self._granted_by(body))
        ):
            return f'grants "{right}", which `admin` lacks'
        return ""

    async def _granted_by(self, body: Json) -> list[Json]:
        """Return the rules that a Role or RoleBinding grants. Only their holder may grant them."""
        name = str(dig(body, ("roleRef", "name")))
        if dig(body, ("roleRef", "kind")) == CLUSTER_ROLE.name and is_name(name):
            body = await self.client.find(CLUSTER_ROLE.path(name=name)) or {}
        return rules if isinstance(rules := body.get("rules"), list) else []


def _kind_defined_by(body: Json) -> tuple[str, str] | None:
    if group_kind(body) != (CRD.group, CRD.name):
        return None
    return str(dig(body, ("spec", "group"))), str(dig(body, ("spec", "names", "kind")))
