"""Making a repository, and finding packages in one."""

import hashlib

import pytest

from kudo_py import kyaml
from kudo_py.packages.files.archive import archive_name, pack
from tests.support.samples.package import FILES, write_package

PAGE = "<!DOCTYPE html>\n<html><body>Sign in</body></html>"


def put(folder, app="1.10", version="1.0.0", name="web"):
    head = f"name: {name}\noperatorVersion: {version}\nappVersion: {app}\n"
    files = FILES | {"operator.yaml": head + FILES["operator.yaml"].split("\n", 3)[3]}
    path = folder / archive_name(name, app, version)
    path.write_bytes(pack({file: text.encode() for file, text in files.items()}))
    return path


@pytest.fixture
def served(kudo, site):
    """The current repository."""
    for app, version in [("1.9", "3.0.0"), ("1.10", "1.0.0"), ("1.10", "1.2.0"), ("edge", "9.0.0")]:
        put(site.folder, app, version)
    assert kudo("repo", "index", site.folder, "--url", site.url).code == 0
    assert kudo("repo", "add", "ours", site.url).code == 0
    return site


def found(kudo, *arguments):
    result = kudo("install", "--dry-run", "--skip-instance", *arguments)
    assert result.code == 0, result.err
    return result.out.splitlines()[-1].split()[1]


def error(kudo, *arguments):
    result = kudo(*arguments)
    assert (result.code, result.out) == (255, "")
    return result.err


def cells(result):
    return [line.split() for line in result.out.splitlines()]


def test_with_no_repository_names_are_those_of_bundled_operators(kudo, tmp_path, monkeypatch):
    assert cells(kudo("repo", "list")) == [["NAME", "URL"]]
    assert found(kudo, "valkey").endswith("-2.0.0")
    assert found(kudo, "valkey", "--operator-version", "2.0.0").endswith("-2.0.0")
    assert cells(kudo("search", "alk"))[1][:2] == ["valkey", "2.0.0"]
    assert "kudo repo add" in error(kudo, "install", "kafka")
    monkeypatch.chdir(write_package(tmp_path / "web").parent)
    assert "write ./web" in error(kudo, "install", "web")
    assert not (tmp_path / "kudo-home").exists()


def test_the_newest_application_wins_and_flags_narrow_the_choice(kudo, served):
    assert found(kudo, "web") == "web-1.10-1.2.0"
    assert found(kudo, "web", "--app-version", "1.9") == "web-1.9-3.0.0"
    assert found(kudo, "web", "--repo", "ours", "--operator-version", "1.0.0") == "web-1.10-1.0.0"
    assert found(kudo, f"{served.url}/web-edge_9.0.0.tgz") == "web-edge-9.0.0"
    assert "Choose from: web 1.2.0" in error(kudo, "install", "web", "--app-version", "1.1")
    assert found(kudo, "valkey").startswith("valkey")
    assert 'no package "valkey"' in error(kudo, "install", "valkey", "--repo", "ours")


def test_search(kudo, served):
    assert kudo("search", "WE").out.splitlines() == [
        "Name  Operator Version  App Version",
        "web   1.2.0             1.10",
    ]
    versions = [row[1] for row in cells(kudo("search", "web", "-a"))[1:]]
    assert versions == ["1.2.0", "1.0.0", "3.0.0", "9.0.0"]
    nothing = kudo("search", "zoo")
    assert (nothing.code, nothing.out) == (0, "no operators found\n")


def test_the_list_of_repositories(kudo, served, tmp_path):
    private = served.url.replace("//", "//me:s3cret@")
    assert kudo("repo", "add", "b", private).out == '"b" has been added to your repositories\n'
    assert "already exists" in error(kudo, "repo", "add", "b", served.url)
    assert "404" in error(kudo, "repo", "add", "c", f"{served.url}/none")
    assert "must start with" in error(kudo, "repo", "add", "c", "./site", "-f")
    assert "has no index" in error(kudo, "repo", "add", "c", "oci://127.0.0.1/operators", "-f")
    assert kudo("repo", "add", "c", f"{served.url}/none", "-f").code == 0
    assert kudo("repo", "context", "b").code == 0
    assert 'no repository "d"' in error(kudo, "repo", "remove", "c", "d")
    assert kudo("repo", "rm", "c").out == '"c" has been removed from your repositories\n'
    assert cells(kudo("repo", "list"))[1:] == [["ours", served.url], ["*b", served.url]]
    assert (tmp_path / "kudo-home/repository/repositories.yaml").stat().st_mode & 0o077 == 0


def test_files_as_kudo_writes_them_are_read(kudo, site, tmp_path):
    path = put(site.folder)
    (site.folder / "index.yaml").write_text(f"""\
apiVersion: v1
entries:
  web:
  - appVersion: "1.10"
    digest: {hashlib.sha256(path.read_bytes()).hexdigest()}
    maintainers:
    - email: team@example.com
      name: Team
    name: web
    operatorVersion: 1.0.0
    urls:
    - {site.url}/moved.tgz
    - {site.url}/{path.name}
generated: "2021-04-23T10:11:12.123456+02:00"
""")
    (tmp_path / "old/repository").mkdir(parents=True)
    (tmp_path / "old/repository/repositories.yaml").write_text(
        f"context: local\nrepoVersion: v1\nrepositories:\n- name: local\n  url: {site.url}/\n"
    )
    assert found(kudo, "web", "--home", tmp_path / "old") == "web-1.10-1.0.0"


def test_a_folder_is_a_repository_too(kudo, tmp_path):
    put(tmp_path)
    kudo("repo", "index", tmp_path, "--url", tmp_path.as_uri())
    kudo("repo", "add", "disk", tmp_path.as_uri())
    assert found(kudo, "web") == "web-1.10-1.0.0"


def test_an_index_made_with_no_url_works_wherever_it_is_served(kudo, site, tmp_path):
    (tmp_path / "made").mkdir()
    put(tmp_path / "made").rename(tmp_path / "made/web: 1#a.tgz")
    assert kudo("repo", "index", tmp_path / "made").code == 0
    (tmp_path / "made").rename(site.folder / "moved")
    for name, url in ("web", f"{site.url}/moved"), ("disk", (site.folder / "moved").as_uri()):
        assert kudo("repo", "add", name, url).code == 0
        assert found(kudo, "web", "--repo", name) == "web-1.10-1.0.0"


def test_local_archives_win_a_merge(kudo, served, tmp_path):
    put(tmp_path)
    line = "repo", "index", tmp_path, "--merge-repo", "ours"
    assert kudo(*line).out == f"index {tmp_path}/index.yaml created.\n"
    index = kyaml.load((tmp_path / "index.yaml").read_text(), source="index")
    assert [entry["urls"] for entry in index["entries"]["web"][:2]] == [
        [f"{served.url}/web-1.10_1.2.0.tgz"],
        ["web-1.10_1.0.0.tgz"],
    ]
    assert "Add --overwrite" in error(kudo, *line)
    assert "not both" in error(kudo, *line, "--merge", served.url)
    (tmp_path / "junk.tgz").write_text("junk")
    assert "junk.tgz is not a gzipped tar" in error(kudo, *line, "-w")


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("index.yaml", PAGE, "it is a web page (HTML)"),
        ("index.yaml", "Not found", "is not a repository's index"),
        ("index.yaml", "", "`apiVersion` is missing"),
        ("index.yaml", "apiVersion: v1\nentries: {web: [{name: web}]}", "Line 2"),
        ("index.yaml", None, "answered 404"),
        ("web-1.10_1.2.0.tgz", PAGE, "it is a web page (HTML)"),
        ("web-1.10_1.2.0.tgz", "other bytes", "its SHA-256 digest is"),
        ("web-1.10_1.2.0.tgz", None, "answered 404"),
    ],
)
def test_a_damaged_repository(kudo, served, file, content, message):
    path = served.folder / file
    path.unlink() if content is None else path.write_text(content)
    said = error(kudo, "install", "web")
    assert message in said
    assert f"{served.url}/{file}" in said


def test_an_index_is_not_taken_at_its_word(kudo, served):
    def listing(url):
        entry = {"name": "web", "operatorVersion": "1.0.0", "urls": [url]}
        index = {"apiVersion": "v1", "entries": {"web": [entry]}}
        (served.folder / "index.yaml").write_text(kyaml.dump(index))
        return kudo("install", "web", "--dry-run").err

    assert "Warning: web-1.10_1.0.0.tgz: The index has no digest" in listing("web-1.10_1.0.0.tgz")
    assert "but it holds web 1.2.0" in listing("web-1.10_1.2.0.tgz")
    assert "may not name a file" in listing((served.folder / "web-1.10_1.0.0.tgz").as_uri())


def test_a_repository_that_is_slow_or_down(kudo, served):
    kudo("repo", "add", "private", served.url.replace("//", "//me:s3cret@"))
    served.answers["/index.yaml"] = lambda request: served.stopped.wait()
    assert "took more than 1 s" in error(kudo, "search", "--request-timeout", "1")
    served.stop()
    said = error(kudo, "install", "web", "--repo", "private")
    assert 'The repository "private" cannot be used' in said
    assert "no connection to the server" in said
    assert "s3cret" not in said
