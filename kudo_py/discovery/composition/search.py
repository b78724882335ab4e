"""The search for all descendants of the root objects."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kudo_py.api.base import GROUP, Json
from kudo_py.api.custom_resource import TYPED_GROUP
from kudo_py.discovery.composition import parts, tree
from kudo_py.discovery.composition.foreign import Makeup, makeup_of
from kudo_py.discovery.composition.holdings import MANY, Fault, Holdings
from kudo_py.discovery.composition.leads import (
    INSTANCE,
    PLAN_RUN,
    Lead,
    Named,
    Sought,
    leads_from,
    leads_from_plan_run,
    selector_for,
)
from kudo_py.discovery.composition.parts import Key, Part
from kudo_py.discovery.kinds import Kinds
from kudo_py.discovery.reader import ForbiddenError
from kudo_py.engine.objects.health import promises_status
from kudo_py.kube import ApiError, Kind
from kudo_py.kube.kinds import is_name


@dataclass(frozen=True)
class _Errand:
    parent: Key
    level: int
    """The tree level of the objects that it may find."""
    lead: Lead


class Search:
    """Follows child references from the roots until none are left."""

    def __init__(self, holdings: Holdings, kinds: Kinds) -> None:
        self.below: dict[Key, list[Part]] = {}
        self._holdings = holdings
        self._kinds = kinds
        self._makeups: dict[Kind, Makeup] = {}
        self._errands: list[_Errand] = []

    async def run(self, kind: Kind, name: str) -> list[Part]:
        """Search below the named object, and return the roots. Their descendants are in `below`."""
        bodies = await self._holdings.roots(kind, name)
        await self._define([kind] if bodies else [])
        roots = [self._present(kind, body) for body in bodies]
        await self._explore([(root, 1) for root in roots])
        while self._errands:
            turn = min(each.lead.turn for each in self._errands)
            due = [each for each in self._errands if each.lead.turn == turn]
            self._errands = [each for each in self._errands if each.lead.turn != turn]
            await self._read([each.lead for each in due])
            found = [(each, part) for each in due for part in self._parts_at(each.lead)]
            for errand, part in found:
                self.below[errand.parent].append(part)
            await self._explore([(part, errand.level) for errand, part in found])
        return roots

    async def _explore(self, found: Sequence[tuple[Part, int]]) -> None:
        """Queue the child references of each object. Visiting each only once ends any cycle."""
        plan_runs = [part.body for part, _ in found if part.body and part.kind == PLAN_RUN]
        await self._holdings.fetch(INSTANCE, set(filter(is_name, map(_instance_of, plan_runs))))
        for part, level in found:
            if part.body and part.key not in self.below:
                tree.check_limits(len(self.below) + 1, level)
                self.below[part.key] = []
                leads = self._leads_from(part, part.body, is_root=level == 1)
                self._errands += (_Errand(part.key, level + 1, lead) for lead in leads)

    def _leads_from(self, part: Part, body: Json, *, is_root: bool) -> Sequence[Lead]:
        if part.kind == PLAN_RUN:
            name = _instance_of(body)
            instance = self._holdings.object(INSTANCE, name) if is_name(name) else None
            return leads_from_plan_run(body, instance) if isinstance(instance, dict) else []
        if (known := leads_from(body)) is not None:
            return known
        if not (is_root or self._is_custom(part.kind)):
            return []
        if part.kind not in self._makeups:
            self._makeups[part.kind] = makeup_of(
                part.kind, self._definition(part.kind), self._kinds, is_root=is_root
            )
        makeup = self._makeups[part.kind]
        self.below[part.key] += makeup.doubts
        uid = body["metadata"].get("uid")  # An add-on's server may give none.
        return [Sought(kind, uid) for kind in makeup.kinds] if uid else []

    async def _read(self, leads: Sequence[Lead]) -> None:
        sought: dict[Kind, list[Sought]] = defaultdict(list)
        named: dict[Kind, set[str]] = defaultdict(set)
        for lead in leads:
            if isinstance(lead, Sought):
                sought[lead.kind].append(lead)
            elif not lead.namespace and (kind := self._kinds.of(lead.api_version, lead.kind)):
                named[kind].add(lead.name)

        async def read(kind: Kind) -> None:
            names = named[kind]
            if group := sought[kind]:
                labels = selector_for(group)
                most_wanted = bool(labels) or len(group) + len(names) > MANY
                await self._holdings.list_once(kind, labels, most_wanted=most_wanted)
                tied = (self._holdings.tied(kind, lead.tie) for lead in group)
                names = names.union(*(each for each in tied if isinstance(each, list)))
            tree.check_limits(len(names), 1)
            await asyncio.gather(
                self._holdings.fetch(kind, names), self._define([kind] if names else [])
            )

        await asyncio.gather(*map(read, {*sought, *named}))

    def _parts_at(self, lead: Lead) -> Iterator[Part]:
        if isinstance(lead, Named):
            yield from self._named(lead)
            return
        names = self._holdings.tied(lead.kind, lead.tie)
        if isinstance(names, list):
            for name in names:
                yield from self._read_as(lead.kind, name, self._holdings.object(lead.kind, name))
        elif isinstance(names, ApiError) and not (names.forbidden or names.not_found):
            yield parts.unknown(lead.kind, names)

    def _named(self, lead: Named) -> Iterator[Part]:
        if not (kind := self._kinds.of(lead.api_version, lead.kind)):
            unserved = Kind(lead.api_version, lead.kind, "")
            yield parts.missing(unserved, lead.name, "the cluster does not serve its kind")
            return
        if lead.namespace:
            why = f'it is in namespace "{lead.namespace}", so ask about it there'
            yield parts.unknown(kind, why, f"{lead.namespace}/{lead.name}")
            return
        held = self._holdings.object(kind, lead.name)
        if isinstance(held, dict) and not lead.belongs(held):
            if lead.expected:
                yield parts.missing(kind, lead.name, "another object has its name")
        elif held is None and lead.expected:
            yield parts.missing(kind, lead.name)
        else:
            yield from self._read_as(kind, lead.name, held)

    def _read_as(self, kind: Kind, name: str, held: Json | Fault | None) -> Iterator[Part]:
        if isinstance(held, dict):
            yield self._present(kind, held)
        elif held and not isinstance(held, ForbiddenError):
            yield parts.unknown(kind, held, name)

    def _present(self, kind: Kind, body: Json) -> Part:
        definition = self._definition(kind)
        reports_status = definition is not None and promises_status(definition, kind.api_version)
        return parts.present(kind, body, reports_status=reports_status)

    async def _define(self, kinds: list[Kind]) -> None:
        """Read the CRDs of these kinds, except of our own, whose schemas are known."""
        await self._holdings.fetch_definitions(
            kind for kind in kinds if kind.group not in (GROUP, TYPED_GROUP)
        )

    def _definition(self, kind: Kind) -> Json | None:
        held = self._holdings.definition(kind)
        return held if isinstance(held, dict) else None

    def _is_custom(self, kind: Kind) -> bool:
        """Return whether a CRD defines the kind. If CRDs cannot be read, the group decides."""
        held = self._holdings.definition(kind)
        return isinstance(held, dict) or (held is not None and not kind.group.endswith(".k8s.io"))


def _instance_of(plan_run: Json) -> str:
    return str(plan_run["spec"]["instance"])
