"""Limits, fairness, and the life of the worker processes."""

import asyncio
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from kudo_py.render import RenderError, TemplateSet, WorkerError, limits
from kudo_py.render.cache import SizedCache

THING = "---\n{apiVersion: v1, kind: Thing, metadata: {name: {{ name }} } }\n"
ENDLESS = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"
ENDLESS_IN_C = "{{ ('a' * 10**6) | list | batch(1) | sum(start=[]) | length }}"
NEVER = 3600

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's process controls")


@pytest.fixture
def spawned(monkeypatch):
    processes = []

    class Recorded(subprocess.Popen):
        def __init__(self, *args, **options):
            super().__init__(*args, **options)
            processes.append(self)

    monkeypatch.setattr(subprocess, "Popen", Recorded)
    return processes


def name_in(manifests):
    (manifest,) = manifests
    return manifest.body["metadata"]["name"]


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("{{ 9**(9**9) }}", "bits"),
        pytest.param("{{ ('a' * 10**9) | length }}", "memory", marks=linux_only),
        ("{{ range(10**9) }}", "100000 items"),
        ("{% for i in range(99999) %}" + "x" * 1000 + "{% endfor %}", "8 MiB"),
        ("a: &a x{{ 'a' * 10**6 }}\nb: [" + "*a, " * 1000 + "]", "8 MiB"),
        (THING.replace("kind:", "v: {{ ['a' * 10**6] * 9 }}, kind:"), "8 MiB"),
        ("{% include 't.yaml' %}", "leads back to itself"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "leads back to itself"),
        ("{{ " + "(" * 5000 + " }}", "too deeply"),
        ("{{ ('[' * 200 ~ ']' * 200) | from_json }}", "100 deep"),
        ("[" * 100_000, "100 deep"),
    ],
    ids=lambda text: text[:30],
)
def test_a_limit_is_named_and_rendering_goes_on(author, text, limit):
    assert limit in author.error(text).problem
    assert author.value("1") == 1


def test_objects_are_counted_across_templates(author):
    files = {"many": f"{{% for i in range({limits.OBJECTS}) %}}{THING}{{% endfor %}}", "one": THING}
    assert len(author.manifests(files, ["many"])) == limits.OBJECTS
    with pytest.raises(RenderError, match=r"Template one: .* 2000 objects"):
        author.manifests(files, ["many", "one"])


@pytest.mark.parametrize("bomb", [ENDLESS, ENDLESS_IN_C], ids=["python", "c"])
def test_cpu_time_is_limited_and_the_culprit_named(new_author, bomb):
    files = {"good": THING, "bomb": bomb}
    with new_author(cpu_seconds=0.5) as author:
        with pytest.raises(RenderError, match=r"Template bomb: .* CPU time"):
            author.manifests(files, ["good", "bomb", "good"])
        assert name_in(author.manifests(files, ["good"])) == "db"


def test_one_tenants_bombs_do_not_stall_another(new_author, spawned):
    async def scenario(author):
        bombs = [
            asyncio.create_task(author.start({"t.yaml": ENDLESS}, tenant="a")) for _ in range(20)
        ]
        honest = await asyncio.create_task(author.start({"t.yaml": THING}, tenant="b"))
        assert name_in(honest) == "db"
        assert all(bomb.cancel() for bomb in bombs)

    with new_author(cpu_seconds=NEVER) as author:
        author.run(scenario(author))
    assert len(spawned) == 2


def test_more_slow_tenants_than_workers_do_not_stall_another(new_author):
    async def scenario(author):
        bombs = [
            asyncio.create_task(author.start({"t.yaml": ENDLESS}, tenant=f"slow-{number}"))
            for number in range(limits.WORKERS + 2)
        ]
        honest = asyncio.create_task(author.start({"t.yaml": THING}, tenant="b"))
        assert name_in(await asyncio.wait_for(honest, 100)) == "db"
        assert all(bomb.cancel() for bomb in bombs)

    with new_author(cpu_seconds=NEVER) as author:
        author.run(scenario(author))


def test_concurrent_renders_get_their_own_answers_from_a_bounded_pool(new_author, spawned):
    names = [f"db-{i}" for i in range(200)]

    async def scenario(author):
        files = {"t.yaml": THING}
        return await asyncio.gather(*(author.start(files, name=n, tenant=n) for n in names))

    with new_author() as author:
        assert not spawned
        assert list(map(name_in, author.run(scenario(author)))) == names
    assert len(spawned) <= limits.WORKERS
    assert all(process.poll() is not None for process in spawned)


def test_the_answer_to_a_cancelled_render_reaches_nobody_else(new_author):
    async def scenario(author):
        await author.start({"t.yaml": THING})
        cancelled = asyncio.create_task(author.start({"t.yaml": THING}, name="cancelled"))
        await asyncio.sleep(0)  # It has sent its request.
        assert cancelled.cancel()
        return await author.start({"t.yaml": THING}, name="next")

    with new_author() as author:
        assert name_in(author.run(scenario(author))) == "next"


def test_a_worker_killed_in_mid_request_is_replaced(new_author, spawned):
    async def scenario(author):
        await author.start({"t.yaml": THING})
        spawned[0].send_signal(signal.SIGSTOP)
        rendering = asyncio.create_task(author.start({"t.yaml": THING}))
        await asyncio.sleep(0)  # It has sent its request.
        spawned[0].kill()
        return await rendering

    with new_author() as author:
        assert name_in(author.run(scenario(author))) == "db"
    assert len(spawned) == 2


def test_a_worker_killed_while_idle_is_replaced(new_author, spawned):
    with new_author() as author:
        author.value("1")
        spawned[0].kill()
        spawned[0].wait()
        assert author.value("2") == 2


def test_workers_that_never_answer_are_not_the_templates_fault(new_author, spawned):
    with new_author(wall_seconds=0) as author, pytest.raises(WorkerError, match="no answer"):
        author.value("1")
    assert all(process.poll() is not None for process in spawned)


def test_a_worker_ignores_an_interrupt(new_author, spawned):
    with new_author() as author:
        author.value("1")
        spawned[0].send_signal(signal.SIGINT)
        assert author.value("2") == 2
    assert len(spawned) == 1


@linux_only
def test_a_worker_inherits_no_secrets(new_author, spawned, monkeypatch):
    monkeypatch.setenv("DATABASE_PASSWORD", "hunter2")
    with new_author() as author:
        author.value("1")
        environment = Path(f"/proc/{spawned[0].pid}/environ").read_text()
    assert "PYTHONPATH" in environment
    assert "hunter2" not in environment


def test_files_are_sent_once_for_each_key(new_author):
    with new_author() as author:
        assert author.run(author.renderer.check(TemplateSet("k", "jinja", {"t": ""}))) == []
        assert author.run(author.renderer.check(TemplateSet("k", "jinja", {"t": "{{"}))) == []
        assert author.run(author.renderer.check(TemplateSet("new", "jinja", {"t": "{{"})))


def test_the_cache_drops_what_was_used_longest_ago():
    cache = SizedCache(10)
    cache.add("a", 1, size=4)
    cache.add("b", 2, size=4)
    cache.get("a")
    cache.add("c", 3, size=4)
    cache.add("too large", 4, size=11)
    assert [cache.get(key) for key in ("a", "b", "c", "too large")] == [1, None, 3, None]


PARENT = f"""
import asyncio, sys
from kudo_py.render import Context, Renderer, TemplateSet

async def main():
    templates = TemplateSet("k", "jinja", {{"bomb": {ENDLESS!r}, "empty": ""}})
    context = Context("db", "prod", {{}}, None, "", "", "", "", "", "", 1)
    async with Renderer(cpu_seconds=100) as renderer:
        bomb = asyncio.create_task(renderer.render(templates, ["bomb"], context, tenant="a"))
        await asyncio.create_task(renderer.render(templates, ["empty"], context, tenant="b"))
        print("jinja2" in sys.modules, flush=True)
        await bomb

try:
    asyncio.run(main())
except KeyboardInterrupt:
    pass
"""


@linux_only
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_workers_end_quietly_with_their_parent(ending):
    with subprocess.Popen(
        [sys.executable, "-c", PARENT],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as parent:
        imported_jinja = parent.stdout.readline()
        os.killpg(parent.pid, ending)
        # Workers share this stderr, so it closes only when all of them are gone.
        _, complaints = parent.communicate(timeout=60)
    assert complaints == ""
    assert imported_jinja == "False\n"
