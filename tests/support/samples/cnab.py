"""Writing CNAB bundles, importing them, and reading what they render."""

import base64

import kudo_py
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.tasks.registry import KINDS

MINIMAL = {"name": "shop", "version": "1.0.0", "invocationImages": [{"image": "shop:1"}]}


def parameter(definition="text", env="X", **fields):
    return {"definition": definition, "destination": {"env": env}, **fields}


def defining(definition, **others):
    return {"definitions": {"d": definition, **others}, "parameters": {"p": parameter("d")}}


def assert_sound(result):
    assert result.code == 0, result.err
    report = kudo_py.verify_package("out")
    assert (report.errors, report.warnings) == ([], [])


def invocation(plan="deploy", **values):
    """Its image, variables and files, as the kubelet would make them, and the Job."""
    config, secret, job = kudo_py.render_package("out", values, plan=plan, instance="db")
    data = {key: base64.b64decode(each).decode() for key, each in secret.get("data", {}).items()}
    data |= config["data"] | secret.get("stringData", {})
    main = job["spec"]["template"]["spec"]["containers"][0]
    given = {"image": main["image"]}
    for each in main["env"]:
        if "valueFrom" in each:
            given[each["name"]] = data[each["valueFrom"]["secretKeyRef"]["key"]]
        else:
            assert "$" not in each["value"].replace("$$", "")
            given[each["name"]] = each["value"].replace("$$", "$")
    mounts = (each for each in main["volumeMounts"] if "subPath" in each)
    return given | {each["mountPath"]: data[each["subPath"]] for each in mounts}, job


def parsed_version():
    return ParsedVersion(kudo_py.load_package("out").operator_version, KINDS)
