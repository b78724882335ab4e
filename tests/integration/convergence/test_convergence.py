"""Going from one valid manifest to another gives what a fresh install gives, or the right advice.

`make convergence SEEDS=1-20` tries more seeds.
"""

import json
import os
from random import Random

import pytest

from kudo_py.api.instance import Instance
from kudo_py.kube import ApiError
from kudo_py.render.jinja.quantities import parse
from tests.integration.convergence.cases import case, edited
from tests.integration.convergence.kinds import SHAPES
from tests.support.manifests import instance, operator_version

FIRST, _, LAST = os.environ.get("KUDO_SEEDS", "1-2").partition("-")
KINDS = [*SHAPES, *["Deployment", "Service", "StatefulSet"] * 3]
# Chosen by the server, or different for each run.
VOLATILE = (
    "clusterIP",
    "clusterIPs",
    "nodePort",
    "status",
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
    "kudo.dev/last-plan-execution-uid",
    "kudo.dev/operator-version",
    "kudo.dev/adopt",
    "kubectl.kubernetes.io/last-applied-configuration",
)


@pytest.mark.parametrize("seed", range(int(FIRST), int(LAST or FIRST) + 1))
def test_a_change_gives_what_a_fresh_install_gives(cluster, space, seed):
    random, fresh = Random(seed), cluster.space()
    cases = [case(random, f"case-{index}", kind) for index, kind in enumerate(KINDS)]
    for each in cases:
        if each.route == "adopted":
            adoptable = with_annotation(each.first, "kudo.dev/adopt")
            space.kubectl("apply", "-f", "-", text=json.dumps(adoptable))
        install(space, each, each.first, "a")
        install(fresh, each, each.second, "b")
    for each in cases:
        space.wait_ready(each.name)
        fresh.wait_ready(each.name)

    edits = {each.name: edit_by_hand(Random(f"{seed} {each.name}"), space, each) for each in cases}
    assert sum(map(len, edits.values())) >= len(cases) / 2
    uids = {each.name: space.get(each.kind, each.name)["metadata"]["uid"] for each in cases}
    for each in cases:
        install(space, each, each.second, "b")

    faults = [
        f"{each.name} ({each.route}): {fault}\nA: {each.first}\nB: {each.second}\n"
        f"Edits: {edits[each.name]}"
        for each in cases
        if (fault := fault_of(space, fresh, each, uids[each.name]))
    ]
    for each in (space, fresh):
        each.kubectl("delete", "instances", "--all", "--wait=false")
    assert not faults, "\n\n".join(faults)


def install(space, each, manifest, version):
    version = f"{each.name}-{version}"
    wanted = instance(each.name, version)
    wanted["spec"]["drift"] = "repair" if each.route == "repaired" else "report"
    space.apply(
        operator_version({"object": json.dumps(manifest, indent=1)}, version=version), wanted
    )


def with_annotation(manifest, key):
    annotations = manifest["metadata"].get("annotations", {}) | {key: "true"}
    return manifest | {"metadata": manifest["metadata"] | {"annotations": annotations}}


def edit_by_hand(random, space, each):
    """Make a few edits as `kubectl edit` does, and return those that the server took."""
    made = []
    for _ in range(3):
        before = space.get(each.kind, each.name)
        try:
            after = space.replace(edited(random, each.first, before))
        except ApiError as error:
            assert error.invalid or error.conflict or error.forbidden
            continue
        if change := differences(essence(before), essence(after)):
            made.append(change)
            if each.route == "repaired":
                wait_repaired(space, each, before, change)
    return made


def wait_repaired(space, each, before, change):
    try:
        space.wait_for(each.kind, each.name, lambda got: essence(got) == essence(before))
    except AssertionError:
        left = differences(essence(space.get(each.kind, each.name)), essence(before))
        pytest.fail(f"{each.name} was not put back: {left}\nA: {each.first}\nEdits: {change}")


def fault_of(space, fresh, each, uid):
    def has_ended(body):
        read = Instance.model_validate(body)
        status, run = read.status, read.status.run
        is_current = status.observed_generation == read.metadata.generation
        return is_current and run.operator_version.endswith("-b") and not status.active_run

    status = Instance.model_validate(space.wait_for("Instance", each.name, has_ended)).status
    live, refusal = space.get(each.kind, each.name), status.condition("Stalled")
    if not each.advice:
        wanted = essence(fresh.get(each.kind, each.name))
        return refusal.message if refusal else differences(essence(live), wanted)
    if not (refusal and each.advice in refusal.message):
        return f'the refusal must say "{each.advice}": {refusal}'
    return "" if live["metadata"]["uid"] == uid else "it was refused, and yet replaced"


def essence(body):
    metadata = {key: body["metadata"].get(key) for key in ("labels", "annotations")}
    steady = _steady(body | {"metadata": metadata})
    if "externalName" in steady.get("spec", {}):  # A watch shows a remnant that a read hides.
        steady["spec"].pop("internalTrafficPolicy", None)
    for claim in steady.get("spec", {}).get("volumeClaimTemplates", ()):
        claim["metadata"].pop("labels", None)  # An adopted StatefulSet cannot be given ours.
    return steady


def _steady(value):
    if isinstance(value, list):
        return list(map(_steady, value))
    if not isinstance(value, dict):
        return value
    return {
        key: parse(inner) if key == "storage" else _steady(inner)
        for key, inner in value.items()
        if key not in VOLATILE
    }


def differences(one, other, path=""):
    if isinstance(one, dict) and isinstance(other, dict):
        pairs = [(one.get(key), other.get(key), f"{path}.{key}") for key in sorted(one | other)]
    elif isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        pairs = [(*pair, f"{path}[{at}]") for at, pair in enumerate(zip(one, other, strict=True))]
    else:
        return [] if one == other else [f"{path}: {one} against {other}"]
    return [each for pair in pairs for each in differences(*pair)]
