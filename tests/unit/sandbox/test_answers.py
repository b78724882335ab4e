from kudo_py.sandbox.scripts.answers import Answers
from kudo_py.sandbox.scripts.resource import Command


def script(*rules, name="a", generation=1, version=1):
    metadata = {"name": name, "uid": name, "generation": generation}
    return {"metadata": metadata | {"resourceVersion": str(version)}, "rules": list(rules)}


def command(line="role", pod="db-0", stdin=""):
    return Command(pod=pod, container="main", arguments=tuple(line.split()), stdin=stdin)


def ask(answers, **where):
    if answer := answers.find(command(**where)):
        answer.use()
        return answer.rule.stdout
    return None


def test_times_counts_in_each_pod_and_restarts_only_with_new_rules():
    rules, answers = ({"times": 2, "stdout": "early"}, {"stdout": "late"}), Answers()
    answers.put(script(*rules))
    assert [ask(answers) for _ in "123"] == ["early", "early", "late"]
    assert ask(answers, pod="db-1") == "early"
    answers.put(script(*rules, version=2))
    assert ask(answers) == "late"
    answers.put(script(*rules, generation=2, version=3))
    assert ask(answers) == "early"


def test_the_script_that_changed_last_is_asked_first():
    answers = Answers()
    answers.put(script({"pod": "db-0", "stdout": "b"}, name="b", version=10))
    answers.put(script({"stdout": "a"}, version=9))
    assert (ask(answers), ask(answers, pod="db-1")) == ("b", "a")
    answers.put(script({"stdout": "a"}, version=11))  # As after a new label.
    assert ask(answers) == "b"
    answers.remove("b")
    assert ask(answers) == "a"


def test_after_looks_at_the_input_too_and_holds_in_one_pod_until_the_script_changes():
    rule, answers = {"after": "pg_promote", "stdout": "primary"}, Answers()
    answers.put(script(rule))
    assert not answers.record_success(command("psql"))
    assert ask(answers) is None
    assert answers.record_success(command("psql", stdin="SELECT pg_promote()"))
    assert (ask(answers), ask(answers, pod="db-1")) == ("primary", None)
    answers.put(script(rule, generation=2))
    assert ask(answers) is None
