from kudo_py.cli.commands.plan.graph import flowchart
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.tasks.registry import KINDS
from tests.support.manifests import operator_version, phase, step


def test_arrows_follow_the_strategies_and_text_stays_text():
    odd = step("done", name='a"]\n<b>`%%', approval=True)
    phases = [phase("end", "done", odd), phase("both", "done", "never", strategy="parallel")]
    plans = {"deploy": {"phases": phases, "onFailure": "rollback"}}
    assert list(flowchart(ParsedVersion(operator_version(plans=plans), KINDS), "deploy")) == [
        'plan(["deploy"])',
        'subgraph phase0 ["end"]',
        '  phase0step0["done<br>Dummy: done"]',
        '  phase0step1["a#34;#93;#10;#60;b#62;#96;#37;#37;<br>Dummy: done<br>needs approval"]',
        "  phase0step0 --> phase0step1",
        "end",
        "plan --> phase0",
        'subgraph phase1 ["both"]',
        '  phase1step0["done<br>Dummy: done"]',
        '  phase1step1["never<br>Dummy: never"]',
        "end",
        "phase0 --> phase1",
        'plan -. on failure .-> failure(["rollback"])',
    ]
