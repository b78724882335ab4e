"""When a second Instance of a KUDO package may use an object that has a fixed name.

KUDO let each Instance overwrite it. Here the second only uses it, and only as it is.
"""

from kudo_py.api import well_known
from kudo_py.api.base import GROUP, Json
from kudo_py.api.instance import Instance
from kudo_py.engine.base.trees import dig
from kudo_py.engine.objects.authorship import differences
from kudo_py.engine.objects.kinds import group_kind
from kudo_py.engine.objects.metadata import POD_TEMPLATE_PATHS, without_string_data
from kudo_py.errors import listing

# However alike two of these look, each stands for one Instance's processes, traffic or data.
_NEVER_SHARED = {
    *POD_TEMPLATE_PATHS,
    ("", "Pod"),
    ("", "Service"),
    ("", "PersistentVolumeClaim"),
    (GROUP, Instance.KIND),
}
_PER_INSTANCE_KEYS = {
    well_known.INSTANCE,
    well_known.PLAN,
    well_known.PHASE,
    well_known.STEP,
    well_known.RUN,
    well_known.KEEP,
}
_OPERATOR = ("metadata", "labels", well_known.OPERATOR)


def why_not_shared(wanted: Json, live: Json) -> str:
    """Return why another Instance's `live` cannot serve as `wanted`, or "". It quotes no value."""
    if group_kind(wanted) in _NEVER_SHARED:
        return f"A {wanted['kind']} is never shared."
    if dig(wanted, _OPERATOR) != dig(live, _OPERATOR):
        return "It is of another operator."
    paths = differences(_content(wanted), _content(live))
    return f"It cannot be shared, since it differs in {listing(paths, 5)}." if paths else ""


def _content(body: Json) -> Json:
    """Return what two Instances must agree on.

    `managedFields` are left out: all Instances write as one manager, so they prove nothing.
    """
    metadata = {
        field: {key: text for key, text in entries.items() if key not in _PER_INSTANCE_KEYS}
        for field in ("labels", "annotations")
        if (entries := body["metadata"].get(field))
    }
    metadata = {"labels": {}, "annotations": {}} | metadata
    return without_string_data(body) | {"apiVersion": None, "metadata": metadata, "status": None}
