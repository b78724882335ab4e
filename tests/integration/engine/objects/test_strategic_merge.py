"""Strategic merge patches, compared with those of the real kustomize."""

import subprocess

from kudo_py import kyaml
from kudo_py.engine.objects.strategic_merge import patched
from kudo_py.sandbox.download import binaries
from tests.support.samples.patch_cases import CASES, made


def in_any_order(value):
    if isinstance(value, dict):
        return {key: in_any_order(value[key]) for key in sorted(value)}
    return sorted(map(in_any_order, value), key=repr) if isinstance(value, list) else value


def test_a_patch_gives_what_kustomize_gives_but_for_the_order_of_entries(tmp_path):
    bodies, patches, ours = [], [], {}
    for number, (body, patch) in enumerate(CASES):
        name = f"case-{number}"
        bodies.append(body | {"metadata": body["metadata"] | {"name": name}})
        whole = made(body["apiVersion"], body["kind"], **patch)
        patches.append({"patch": kyaml.dump(whole), "target": {"name": name}})
        if result := patched(bodies[-1], whole):
            ours[name] = in_any_order(result)
    (tmp_path / "all.yaml").write_text("---\n".join(map(kyaml.dump, bodies)))
    kustomization = {"resources": ["all.yaml"], "patches": patches}
    (tmp_path / "kustomization.yaml").write_text(kyaml.dump(kustomization))

    built = subprocess.check_output([binaries() / "kubectl", "kustomize", tmp_path], text=True)

    theirs = {each["metadata"]["name"]: each for each in kyaml.load_all(built, source="kustomize")}
    assert ours.keys() == theirs.keys()
    for name, body in theirs.items():
        assert ours[name] == in_any_order(body), name
