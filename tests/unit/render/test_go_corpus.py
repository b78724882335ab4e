import json

from kudo_py.render import Context
from kudo_py.render.go import GoTemplates


def context_of(recorded, params):
    return Context(
        name=recorded["Name"],
        namespace=recorded["Namespace"],
        params=params,
        previous=None,
        operator_name=recorded["OperatorName"],
        operator_version=recorded["OperatorVersion"],
        app_version=recorded["AppVersion"],
        plan=recorded["PlanName"],
        phase=recorded["PhaseName"],
        step=recorded["StepName"],
        run=1,
        pipes=recorded["Pipes"] or {},
    )


def test_every_render_of_kudo_comes_out_byte_for_byte(corpus):
    files = sorted((corpus / "renders").glob("*.json"))
    assert files
    for file in files:
        record = json.loads(file.read_bytes())
        folder = corpus / "packages" / file.name.partition(".")[0] / "templates"
        for name, expected in record["templates"].items():
            templates = GoTemplates({name: (folder / name).read_bytes().decode()})
            output = templates.output(name, context_of(expected["context"], record["params"]))
            assert output.text == expected["text"], (file.name, name)
            list(output.documents())
