"""Commands that render a package before any run has set its outputs."""

import json

from click.testing import CliRunner

from kudo_py.cli import kudo
from tests.support.manifests import config_map, exec_task, plan


def test_a_default_or_a_stand_in_takes_the_place_of_an_output(tmp_path):
    apply = {"name": "map", "kind": "Apply", "spec": {"resources": ["map.yaml"]}}
    operator = {
        "apiVersion": "kudo.dev/v1beta1",
        "name": "app",
        "operatorVersion": "1.0.0",
        "kubernetesVersion": "1.30.0",
        "templateEngine": "jinja",
        "outputs": [{"name": "primary", "default": "{{ operator.name }}-0"}],
        "tasks": [exec_task("ask", "true", pod="{{ name }}-0", output="lag"), apply],
        "plans": {"deploy": plan("ask", "map")},
    }
    (tmp_path / "operator.yaml").write_text(json.dumps(operator))
    (tmp_path / "params.yaml").write_text("apiVersion: kudo.dev/v1beta1\nparameters: []\n")
    (tmp_path / "templates").mkdir()
    template = config_map(value="{{ outputs.primary }} {{ outputs.lag }}")
    (tmp_path / "templates/map.yaml").write_text(template)
    verified = CliRunner().invoke(kudo, ["package", "verify", str(tmp_path)])
    assert verified.exit_code == 0, verified.output
    assert "app-0 unknown" in CliRunner().invoke(kudo, ["package", "render", str(tmp_path)]).output
