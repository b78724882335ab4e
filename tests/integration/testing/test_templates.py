"""`kudo test` on .gotmpl.yaml files."""

from tests.support.samples import kuttl


def config_map(value):
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\ndata: {{value: {value}}}\n"


def test_a_templated_assertion_passes_or_fails_by_what_it_renders(cluster, tmp_path):
    files = {"kudo-test.yaml": kuttl.suite()}
    for case, wanted in ("same", "{{ .Vars.b }}-3"), ("other", "else"):
        made = config_map("{{ .Namespace }}-x-{{ add (last .Vars.sizes) .Vars.a }}")
        brief = kuttl.settings("TestAssert", "timeout: 1") + "---\n"
        files[f"cases/{case}/00-make.gotmpl.yaml"] = made
        files[f"cases/{case}/00-assert.gotmpl.yaml"] = brief + config_map(
            "{{ .Namespace }}-" + wanted
        )
    flags = "--template-var", "a=1,b=x", "--template-var", "sizes=[1, 2]"
    result = kuttl.run(kuttl.write(tmp_path, files), *flags, **kuttl.on(cluster))
    assert result.verdicts == {"same": "PASS", "other": "FAIL"}
    assert '-else"' in result.out
