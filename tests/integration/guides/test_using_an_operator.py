"""The first page of the manual, followed to the letter."""

from tests.support.pages import Page


def test_mariadb_is_installed_changed_backed_up_and_uninstalled(space, tmp_path):
    page = Page("getting-started/using-an-operator.md", space, tmp_path)
    page.follow(until="Change a parameter")
    pod = space.get("Pod", "db-0")["metadata"]["uid"]
    password = space.get("Secret", "db")["data"]["password"]
    page.run("kudo package list parameters mariadb -d", "...settings...")

    page.follow(until="Uninstall")
    assert space.get("Pod", "db-0")["metadata"]["uid"] != pod
    [job] = (job for job in space.list("Job") if job["metadata"]["name"] != "db-preflight")
    assert job["status"]["succeeded"] == 1
    spec = space.get("Instance")["spec"]
    page.run("kudo update --instance db -p 'settings={max_connections: 200}'")
    assert space.get("Instance")["spec"] == spec

    page.follow()
    space.wait_gone("StatefulSet")
    assert space.names("PersistentVolumeClaim") == {"data-db-0", "db-backups"}
    assert space.get("Secret", "db-kudo-kept")["data"]["password"] == password
