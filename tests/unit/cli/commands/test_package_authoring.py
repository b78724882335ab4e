"""`kudo package new`, `add` and `list`, as an author types them."""

import difflib
import io
from pathlib import Path

import pytest

from kudo_py import kyaml
from tests.support.samples.package import with_parameter, write_package


@pytest.fixture
def package(kudo, monkeypatch, tmp_path):
    """Runs `kudo package ...` in an empty folder. Each further argument is a typed line."""
    monkeypatch.chdir(tmp_path)

    def run(command, *answers):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{each}\n" for each in answers)))
        return kudo("package", *command.split())

    return run


@pytest.fixture
def started(package):
    assert package("new site").code == 0
    return files()


def files():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def read(name):
    return kyaml.load(Path(name).read_text(), source=name)


def only_grew(before):
    after = files()
    return all(
        not line.startswith("- ")
        for name, old in before.items()
        for line in difflib.ndiff(old.decode().split("\n"), after[name].decode().split("\n"))
    )


@pytest.mark.parametrize("name", ["site", "no", "1.10"])
def test_a_new_package_has_no_finding(package, name):
    package(f"new {name}")
    assert package("verify operator --param-checks desc,type").out == "package is valid\n"
    operator = read("operator/operator.yaml")
    assert (operator["name"], operator["templateEngine"]) == (name, "jinja")


def test_new_asks_again_until_an_answer_will_do(package):
    result = package("new -i", "My App", "app", "pkg", "", "latest", "1.10", "", "a: #b")
    assert (result.code, result.err.count("Error: ")) == (0, 2)
    operator = read("pkg/operator.yaml")
    keys = ("name", "operatorVersion", "appVersion", "url")
    assert [operator[key] for key in keys] == ["app", "0.1.0", "1.10", "a: #b"]


def test_new_overwrites_only_operator_yaml_and_only_if_told(package, started):
    Path("operator/templates/deployment.yaml").write_text("# Mine.\n")
    before = files()
    assert "--overwrite" in package("new other").err
    assert files() == before
    assert "Kept as they were: " in package("new other -w").out
    assert [name for name in before if files()[name] != before[name]] == ["operator/operator.yaml"]


@pytest.mark.parametrize("command", ["new", "new My_App", "new site -i", "add plan", "list tasks"])
def test_a_command_that_fails_writes_nothing(package, command):
    assert (package(command).code, files()) == (255, {})


def test_a_file_in_the_way_is_named(package):
    Path("operator").touch()
    assert '"operator" is a file' in package("new site -w").err


def test_a_maintainer_comes_from_arguments_or_answers(package, started, monkeypatch):
    assert package("add maintainer no no@example.com").out == "Wrote operator/operator.yaml\n"
    monkeypatch.chdir("operator")
    assert package("add maintainer", "Ops: #1", "ops", "ops@example.com").code == 0
    assert "already" in package("add maintainer Again ops@example.com").err
    assert [each["name"] for each in read("operator.yaml")["maintainers"]] == ["no", "Ops: #1"]


@pytest.mark.parametrize(
    ("answers", "entry"),
    [
        (["p", "", "no", "", "", ""], {"type": "string", "default": "no"}),
        (["IMAGE", "a,b", "p", "", "", "n", "", "", ""], {"type": "string", "required": False}),
        (
            ["p", "int", "integer", "x", "0644", "3", "Size", "A: b.", "x", "deploy"],
            {"type": "integer", "default": 3, "displayName": "Size", "description": "A: b."}
            | {"trigger": "deploy"},
        ),
        (["p", "array", "[80, a]", "", "", ""], {"type": "array", "default": [80, "a"]}),
    ],
)
def test_a_parameter_is_added(package, started, answers, entry):
    assert package("add parameter -i", *answers).code == 0
    assert read("operator/params.yaml")["parameters"][-1] == {"name": "p", **entry}
    assert only_grew(started)


def test_tasks_of_every_kind_and_a_plan_of_them_are_valid(package, started):
    package("add parameter", "lit", "boolean", "false", "", "", "")
    tasks = [
        ["app", "a", "", "../../up.yaml", "jobs", "jobs/a.yaml", "deployment.yaml", ""],
        ["b", "Delete", "jobs/a.yaml", ""],
        ["c", "Toggle", "lit", "c.yaml", ""],
        ["d", "Helm", "Dummy"],
        ["e", "Pipe", "pod.yaml", "a key", "cert", "", "", ""],
        ["f", "KudoOperator", "valkey", "1.10", "child.yaml"],
        ["g", "Exec", "", "echo 'open", "echo {{ name }}", "sleep 5 '{{ name }}'", "said"],
        ["h", "Wait", "90s"],
        ["i", "Wait", "", "", "Pod", "", "has(self.status.podIP)"],
    ]
    assert [package("add task", *answers).code for answers in tasks] == [0] * len(tasks)
    steps = ["one", "z", *"abc", "", "one", "two", *"defghi", "", ""]
    assert package("add plan", "deploy", "backup", "", "main", "parallel", *steps, "").code == 0

    assert package("verify operator").out == "package is valid\n"
    [phase] = read("operator/operator.yaml")["plans"]["backup"]["phases"]
    assert [step["tasks"] for step in phase["steps"]] == [list("abc"), list("defghi")]
    command = read("operator/operator.yaml")["tasks"][-3]["spec"]["command"]
    assert command == ["sleep", "5", "{{ name }}"]
    assert only_grew(started)


def test_an_addition_that_would_be_a_mistake_is_not_written(package, started):
    package("add task", "e", "Pipe", "pod.yaml", "cert", "", "", "")
    before = files()
    result = package("add plan", "p", "", "main", "", "one", "e", "", "two", "e", "", "", "")
    assert (result.code, files()) == (255, before)
    assert 'pipe key "cert" twice' in result.err


def test_input_that_ends_early_changes_nothing(package, started):
    result = package("add task", "a", "Apply", "a.yaml")
    assert (result.code, files()) == (255, started)
    assert "The input ended" in result.err


def test_a_file_keeps_its_name_and_its_mode(package, started):
    path = Path("operator/operator.yaml").rename("operator/operator.yml")
    path.chmod(0o666)
    assert package("add maintainer Ops ops@example.com").code == 0
    assert (path.stat().st_mode & 0o777, "maintainers" in read(path)) == (0o666, True)


def test_of_several_packages_none_is_guessed(package):
    write_package(Path("a")), write_package(Path("b"))
    assert "several packages here: a, b" in package("add maintainer Ops ops@example.com").err


def test_a_generated_parameter_need_not_be_given(package):
    assert "no required parameters" in package("list parameters mariadb --required").out


def test_parameters_are_listed_in_order(package):
    write_package(Path("web"), with_parameter("{name: key, immutable: true, description: Hush.}"))
    rows = [line.split() for line in package("list parameters ./web").out.splitlines()]
    assert rows[0] == ["Name", "Default", "Required", "Immutable"]
    assert rows[3:6] == [
        ["key", "true", "true"],
        ["labels", '{"tier":', '"front"}', "true", "false"],
        ["replicas", "1", "true", "false"],
    ]
    assert package("list parameters --names").out.split() == [row[0] for row in rows]
    assert package("list parameters -r").out == "Name\nkey\n"
    assert package("list parameters -d").out.splitlines()[3].endswith("  Hush.")
    assert "only one of" in package("list parameters -d -r").err


def test_plans_and_tasks_are_listed(package, started):
    with_tasks = package("list plans ./operator -t").out
    assert with_tasks == (
        "plans\n"
        "└── deploy (serial)\n"
        "    └── [phase]  main (serial)\n"
        "        └── [step]  app\n"
        "            └── [Apply]  app\n"
        "                └── deployment.yaml\n"
    )
    assert package("list plans").out.splitlines() == with_tasks.splitlines()[:4]
    assert package("list tasks").out == "Name  Kind   Resources\napp   Apply  [deployment.yaml]\n"


def test_a_package_is_listed_by_name_and_version(package):
    assert "snapshot" in package("list tasks valkey").out
    assert "snapshot" in package("list tasks valkey --operator-version 2.0.0").out
    assert "Choose from: valkey 2.0.0" in package("list tasks valkey --operator-version 1.0.0").err
