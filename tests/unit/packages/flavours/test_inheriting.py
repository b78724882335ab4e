"""What a flavour inherits, overrides and inserts."""

from pathlib import Path

import pytest

from tests.support.samples.package import FILES, with_parameter, write_flavour

A, B = Path("a"), Path("b")
RULE = "{apiVersion: x.io/v1, kind: %s, healthy: '%s'}"
SERIAL, PARALLEL = "      - name: main\n", "      - name: main\n        strategy: parallel\n"


def insert(*places):
    lines = (
        f"  - {{{where}, steps: [{{name: {name}, tasks: [config]}}]}}\n" for name, where in places
    )
    return f"insert:\n{''.join(lines)}"


def steps(plan):
    return [" ".join(step["name"] for step in phase["steps"]) for phase in plan["phases"]]


def test_a_flavour_that_changes_nothing_is_its_base_under_another_name(web, spec, verify):
    web(("plans:", "customResource: {kind: Web}\ndrift: report\nusage: Browse.\nplans:"))
    write_flavour(A)
    write_flavour(B, base="../a")
    base, flavour = spec("web"), spec(B)
    assert base.pop("customResource") == {"kind": "Web"}
    assert flavour["usage"] == "Browse."
    assert flavour == base | {"operator": {"kind": "Operator", "name": "b"}, "version": "2.0.0"}
    assert verify(B) == ([], [])


def test_each_part_is_overridden_by_name(web, spec):
    rules = f"health: [{RULE % ('One', 'true')}, {RULE % ('Two', 'true')}]"
    web(("plans:", f"outputs: [{{name: a, value: a}}, {{name: b, value: b}}]\n{rules}\nplans:"))
    write_flavour(
        A,
        "tasks: [{name: config, kind: Dummy, spec: {done: true}}]\n"
        "outputs: [{name: a, value: mine}]\n"
        f"health: [{RULE % ('Two', 'false')}]\n"
        "plans:\n"
        "  deploy: {timeout: 5m}\n"
        "  relabel: {phases: [{name: own, steps: [{name: own, tasks: [server]}]}]}\n",
        params="- {name: replicas, default: 3}\n- {name: image, default: null}",
        server=FILES["templates/server.yaml"] + "# mine\n",
    )
    write_flavour(B, base="../a", params="- {name: replicas, maximum: 5}")
    got = spec(B)
    assert [(each["name"], each["kind"]) for each in got["tasks"]] == [
        ("config", "Dummy"),
        ("server", "Apply"),
    ]
    assert [each["value"] for each in got["outputs"]] == ["mine", "b"]
    assert [each["healthy"] for each in got["health"]] == ["true", "false"]
    deploy, relabel = got["plans"].values()
    assert (steps(deploy), deploy["timeout"]) == (["config server"], "5m")
    assert (steps(relabel), "strategy" in relabel) == (["own"], False)
    _, replicas, _, image, _ = got["parameters"]
    assert (replicas["value-type"], replicas["default"], replicas["maximum"]) == ("integer", 3, 5)
    assert image == {"name": "image", "required": True}
    assert got["templates"]["server.yaml"].endswith("# mine\n")


def test_steps_go_where_they_are_told_and_keep_their_order(spec):
    after, before = "plan: deploy, after: config", "plan: deploy, before: config"
    write_flavour(A, insert(("a", after), ("b", after), ("c", before), ("d", before)))
    write_flavour(B, insert(("e", "plan: deploy, after: a")), base="../a")
    assert steps(spec(B)["plans"]["deploy"]) == ["c d config a e b server"]


def test_beside_a_parallel_phase_they_get_a_phase_of_their_own(web, spec):
    web((SERIAL, PARALLEL))
    after = "plan: relabel, after: config"
    write_flavour(A, insert(("a", after), ("b", after), ("c", "plan: relabel, before: config")))
    plan = spec(A)["plans"]["relabel"]
    assert (steps(plan), plan["strategy"]) == (["c", "config", "a b"], "serial")


def test_a_step_whose_name_is_in_two_phases_is_named_with_its_phase(web, spec, verify):
    web(
        ("  relabel:", "      - {name: more, steps: [{name: config, tasks: [config]}]}\n  relabel:")
    )
    write_flavour(A, insert(("a", "plan: deploy, after: config")))
    assert verify(A)[0] == [
        'a/operator.yaml:5: Plan "deploy" of web 1.0.0 (appVersion 1.10) has 2 steps "config". '
        "Add `phase: main` or `phase: more`."
    ]
    write_flavour(A, insert(("a", "plan: deploy, phase: more, after: config")))
    assert steps(spec(A)["plans"]["deploy"]) == ["config server", "config a"]


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (insert(("a", "plan: deploy")), "needs a `plan`, `steps`, and one of"),
        (insert(("a", "plan: deploy, before: config, after: config")), "one of `before`"),
        (insert(("a", "plan: deploy, phase: man, after: config")), 'no phase "man". Did you mean'),
        (insert(("server", "plan: deploy, after: config")), 'has a step "server" already'),
        (insert(("a", "plan: relabel, after: config")), "are both parallel"),
        ("templateEngine: go", "cannot have Go templates"),
        ("patchs: []", 'Unknown key "patchs". Did you mean "patches"?'),
        ("tasks: [{name: config, kind: Dummy}, {name: config, kind: Dummy}]", "declared twice"),
    ],
)
def test_a_mistake_of_its_own_is_refused(kudo, web, more, message):
    phases = "    strategy: parallel\n    phases:\n"
    web((phases + SERIAL, f"{phases}      - {{name: x, steps: [{{name: x}}]}}\n{PARALLEL}"))
    write_flavour(A, more)
    result = kudo("install", "./a", "--dry-run")
    assert result.code and message in result.err
    assert "a/operator.yaml:" in result.err


def test_only_a_flavour_inserts(web, verify):
    web(("plans:", insert(("a", "plan: deploy, after: config")) + "plans:"))
    [error] = verify("web")[0]
    assert "there is no `extends`" in error


def test_verify_says_all_that_a_new_base_has_dropped(kudo, web, verify):
    write_flavour(
        A,
        """\
insert:
  - {plan: deploy, after: config, steps: [{name: a, tasks: [own, config]}]}
  - {plan: relabel, before: config, steps: [{name: b, tasks: [own]}]}
tasks:
  - {name: own, kind: Apply, spec: {resources: [own.yaml, config.yaml]}}
patches:
  - {template: patch.yaml, target: {kind: Deployment}}
""",
        params="- {name: replicas, default: 3}",
        own="{apiVersion: v1, kind: Secret, metadata: {name: '{{ params.greeting }}'}}",
        patch="metadata: {labels: {a: b}}",
        server=FILES["templates/server.yaml"].replace("{{ params.replicas }}", "1"),
    )
    write_flavour(
        B,
        "plans: {relabel: {timeout: 1m}}\n"
        "tasks: [{name: server, kind: Apply, spec: {resources: [server.yaml]}}]",
        base="../web",
    )
    assert verify(A)[0] == verify(B)[0] == []
    write_flavour(Path("c"), base="../a")

    Path("web/templates/config.yaml").rename("web/templates/settings.yaml")
    Path("web/templates/server.yaml").rename("web/templates/servers.yaml")
    renames = [
        *((old, f"{old}s") for old in ("relabel", "greeting")),
        ("replicas", "size"),
        ("config", "settings"),
        ("server", "servers"),
        ("kind: Deployment", "kind: StatefulSet"),
    ]
    for file in Path("web").rglob("*.yaml"):
        text = file.read_text()
        for old, new in renames:
            text = text.replace(old, new)
        file.write_text(text)

    errors, warnings = verify("c")
    base = "web 1.0.0 (appVersion 1.10)"
    expected = [
        f'a/operator.yaml:5: Plan "deploy" of {base} has no step "config".',
        'a/operator.yaml:5: Step "a" of plan "deploy" names the unknown task "config".',
        f'a/operator.yaml:6: {base} has no plan "relabel". Did you mean "relabels"?',
        'a/operator.yaml:8: Task "own" names the unknown template "config.yaml".',
        'a/operator.yaml:10: The patch "patch.yaml" matches nothing: no plan makes a Deployment.',
        f'a/params.yaml:2: {base} has no parameter "replicas" to override',
        'a/templates/own.yaml:1: the package declares no parameter "greeting".',
        f'a/templates/server.yaml: {base} has no template "server.yaml" to override',
    ]
    assert (len(errors), warnings) == (len(expected), []), errors
    for error, start in zip(errors, expected, strict=True):
        assert error.startswith(start) and error.endswith("(In the base a 2.0.0.)")
    errors = "\n".join(verify(B)[0])
    assert f'b/operator.yaml:4: {base} has no plan "relabel" to change.' in errors
    assert f'b/operator.yaml:5: {base} has no task "server" to override' in errors


def test_install_warns_of_an_override_that_has_no_effect(kudo):
    write_flavour(A, params="- {name: replica, default: 3}")
    result = kudo("install", "./a", "--dry-run")
    assert result.code == 0
    assert 'no parameter "replica" to override' in result.err


def test_what_a_later_layer_has_put_out_of_use_is_no_finding(verify):
    write_flavour(
        A,
        "tasks: [{name: own, kind: Apply, spec: {resources: [own.yaml]}}]\n"
        + insert(("a", "plan: deploy, after: config")).replace("[config]", "[own]"),
        params="- {name: secret, default: x}",
        own="{apiVersion: v1, kind: Secret, metadata: {name: '{{ params.secret }}'}}",
    )
    plan = "plans: {deploy: {phases: [{name: p, steps: [{name: s, tasks: [config]}]}]}}"
    write_flavour(B, plan, base="../a", own="")
    assert verify(B) == ([], [])


def test_a_finding_points_to_the_layer_that_wrote_the_line(web, verify):
    web(
        ("tasks: [server]", "tasks: [server]\n            timeout: soon"),
        ("trigger: relabel", "trigger: gone"),
        ("{{ params.image }}", "{{ params.imag }}"),
        with_parameter("{name: idle, default: x}"),
    )
    write_flavour(
        A,
        insert(("a", "plan: deploy, before: config")).replace("[config]", "[config], retries: -1"),
        params="- {name: labels, default: {}}\n- {name: replicas, default: many}",
    )
    errors, warnings = verify(A)
    assert [error.partition(": ")[0] for error in errors] == [
        "a/operator.yaml:5",
        "a/params.yaml:3",
        "web/operator.yaml:24",
        "web/params.yaml:11",
        "web/templates/server.yaml:17",
    ]
    assert ["(In the base web" in error for error in errors] == [False] * 2 + [True] * 3
    assert warnings == []


def test_an_override_that_cannot_be_read_is_not_passed_over(kudo):
    write_flavour(A, config="é".encode("latin-1"))
    assert "Error: a/templates/config.yaml:1: The file is not UTF-8" in kudo("install", "./a").err


def test_a_step_that_no_change_would_run_is_warned_of(kudo, web):
    web(("  relabel:", "  upgrade:"), ("    trigger: relabel\n", ""))

    def warnings(*plans, when="true"):
        step = f"{{name: own, tasks: [own], when: {when}}}"
        lines = (f"  - {{plan: {plan}, after: config, steps: [{step}]}}\n" for plan in plans)
        task = "tasks: [{name: own, kind: Apply, spec: {resources: [own.yaml]}}]\n"
        own = "{apiVersion: v1, kind: Secret, metadata: {name: own}}"
        write_flavour(A, f"{task}insert:\n{''.join(lines)}", own=own)
        result = kudo("install", "./a", "--dry-run")
        assert result.code == 0, result.err
        return result.err

    assert 'operator.yaml:6: Step "own" is in "deploy" and not in "upgrade"' in warnings("deploy")
    assert "own" not in warnings("deploy", "upgrade") + warnings("deploy", when="previous is none")
