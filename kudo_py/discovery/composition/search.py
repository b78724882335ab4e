"""The search for all descendants of the root objects."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kudo_py.api.base import GROUP, Json
from kudo_py.api.custom_resource import TYPED_GROUP
from kudo_py.discovery.composition import nodes, tree
from kudo_py.discovery.composition.children import (
    INSTANCE,
    PLAN_RUN,
    ChildByName,
    ChildRef,
    ChildrenByOwner,
    child_refs,
    plan_run_child_refs,
    selector_for,
)
from kudo_py.discovery.composition.nodes import NodeKey, TreeNode
from kudo_py.discovery.composition.owned_kinds import OwnedKinds, find_owned_kinds
from kudo_py.discovery.composition.query_cache import LIST_THRESHOLD, QueryCache, ReadError
from kudo_py.discovery.kinds import KindIndex
from kudo_py.discovery.reader import ForbiddenError
from kudo_py.engine.objects.health import promises_status
from kudo_py.kube import ApiError, Kind
from kudo_py.kube.kinds import is_name


@dataclass(frozen=True)
class _PendingRead:
    parent: NodeKey
    level: int
    """The tree level of the objects that it may find."""
    ref: ChildRef


class TreeSearch:
    """Follows child references from the roots until none are left."""

    def __init__(self, cache: QueryCache, kinds: KindIndex) -> None:
        self.below: dict[NodeKey, list[TreeNode]] = {}
        self._cache = cache
        self._kinds = kinds
        self._owned_kinds: dict[Kind, OwnedKinds] = {}
        self._pending: list[_PendingRead] = []

    async def run(self, kind: Kind, name: str) -> list[TreeNode]:
        """Search below the named object, and return the roots. Their descendants are in `below`."""
        bodies = await self._cache.roots(kind, name)
        await self._read_definitions([kind] if bodies else [])
        roots = [self._present(kind, body) for body in bodies]
        await self._explore([(root, 1) for root in roots])
        while self._pending:
            order = min(each.ref.order for each in self._pending)
            due = [each for each in self._pending if each.ref.order == order]
            self._pending = [each for each in self._pending if each.ref.order != order]
            await self._read([each.ref for each in due])
            found = [(each, node) for each in due for node in self._nodes_for(each.ref)]
            for pending, node in found:
                self.below[pending.parent].append(node)
            await self._explore([(node, pending.level) for pending, node in found])
        return roots

    async def _explore(self, found: Sequence[tuple[TreeNode, int]]) -> None:
        """Queue the child references of each object. Visiting each only once ends any cycle."""
        plan_runs = [node.body for node, _ in found if node.body and node.kind == PLAN_RUN]
        await self._cache.fetch(INSTANCE, set(filter(is_name, map(_instance_of, plan_runs))))
        for node, level in found:
            if node.body and node.key not in self.below:
                tree.check_limits(len(self.below) + 1, level)
                self.below[node.key] = []
                refs = self._child_refs(node, node.body, is_root=level == 1)
                self._pending += (_PendingRead(node.key, level + 1, ref) for ref in refs)

    def _child_refs(self, node: TreeNode, body: Json, *, is_root: bool) -> Sequence[ChildRef]:
        if node.kind == PLAN_RUN:
            name = _instance_of(body)
            instance = self._cache.object(INSTANCE, name) if is_name(name) else None
            return plan_run_child_refs(body, instance) if isinstance(instance, dict) else []
        if (known := child_refs(body)) is not None:
            return known
        if not (is_root or self._is_custom(node.kind)):
            return []
        if node.kind not in self._owned_kinds:
            self._owned_kinds[node.kind] = find_owned_kinds(
                node.kind, self._definition(node.kind), self._kinds, is_root=is_root
            )
        owned = self._owned_kinds[node.kind]
        self.below[node.key] += owned.warnings
        uid = body["metadata"].get("uid")  # An add-on's server may give none.
        return [ChildrenByOwner(kind, uid) for kind in owned.kinds] if uid else []

    async def _read(self, refs: Sequence[ChildRef]) -> None:
        by_owner: dict[Kind, list[ChildrenByOwner]] = defaultdict(list)
        named: dict[Kind, set[str]] = defaultdict(set)
        for ref in refs:
            if isinstance(ref, ChildrenByOwner):
                by_owner[ref.kind].append(ref)
            elif not ref.namespace and (kind := self._kinds.find(ref.api_version, ref.kind)):
                named[kind].add(ref.name)

        async def read(kind: Kind) -> None:
            names = named[kind]
            if group := by_owner[kind]:
                labels = selector_for(group)
                most_wanted = bool(labels) or len(group) + len(names) > LIST_THRESHOLD
                await self._cache.list_once(kind, labels, most_wanted=most_wanted)
                owned = (self._cache.names_owned_by(kind, ref.owner_key) for ref in group)
                names = names.union(*(each for each in owned if isinstance(each, list)))
            tree.check_limits(len(names), 1)
            await asyncio.gather(
                self._cache.fetch(kind, names), self._read_definitions([kind] if names else [])
            )

        await asyncio.gather(*map(read, {*by_owner, *named}))

    def _nodes_for(self, ref: ChildRef) -> Iterator[TreeNode]:
        if isinstance(ref, ChildByName):
            yield from self._named_node(ref)
            return
        names = self._cache.names_owned_by(ref.kind, ref.owner_key)
        if isinstance(names, list):
            for name in names:
                yield from self._node_from(ref.kind, name, self._cache.object(ref.kind, name))
        elif isinstance(names, ApiError) and not (names.forbidden or names.not_found):
            yield nodes.unknown(ref.kind, names)

    def _named_node(self, ref: ChildByName) -> Iterator[TreeNode]:
        if not (kind := self._kinds.find(ref.api_version, ref.kind)):
            unserved = Kind(ref.api_version, ref.kind, "")
            yield nodes.missing(unserved, ref.name, "the cluster does not serve its kind")
            return
        if ref.namespace:
            why = f'it is in namespace "{ref.namespace}", so ask about it there'
            yield nodes.unknown(kind, why, f"{ref.namespace}/{ref.name}")
            return
        result = self._cache.object(kind, ref.name)
        if isinstance(result, dict) and not ref.belongs(result):
            if ref.expected:
                yield nodes.missing(kind, ref.name, "another object has its name")
        elif result is None and ref.expected:
            yield nodes.missing(kind, ref.name)
        else:
            yield from self._node_from(kind, ref.name, result)

    def _node_from(
        self, kind: Kind, name: str, result: Json | ReadError | None
    ) -> Iterator[TreeNode]:
        if isinstance(result, dict):
            yield self._present(kind, result)
        elif result and not isinstance(result, ForbiddenError):
            yield nodes.unknown(kind, result, name)

    def _present(self, kind: Kind, body: Json) -> TreeNode:
        definition = self._definition(kind)
        reports_status = definition is not None and promises_status(definition, kind.api_version)
        return nodes.present(kind, body, reports_status=reports_status)

    async def _read_definitions(self, kinds: list[Kind]) -> None:
        """Read the CRDs of these kinds, except of our own, whose schemas are known."""
        await self._cache.fetch_definitions(
            kind for kind in kinds if kind.group not in (GROUP, TYPED_GROUP)
        )

    def _definition(self, kind: Kind) -> Json | None:
        result = self._cache.definition(kind)
        return result if isinstance(result, dict) else None

    def _is_custom(self, kind: Kind) -> bool:
        """Return whether a CRD defines the kind. If CRDs cannot be read, the group decides."""
        result = self._cache.definition(kind)
        return isinstance(result, dict) or (
            result is not None and not kind.group.endswith(".k8s.io")
        )


def _instance_of(plan_run: Json) -> str:
    return str(plan_run["spec"]["instance"])
