"""An Instance with a `size`, whose change can be made to stop halfway."""

from tests.support.manifests import config_map, instance, operator_version, plan, step
from tests.support.samples.exec_tasks import pod, shell

PARAMETERS = [
    {"name": "size", "value-type": "integer", "default": 3},
    {"name": "stuck", "value-type": "boolean", "default": False},
]
SHRINKS = "previous and params.size < previous.size"
TEMPLATES = {
    "member": config_map("member-{{ item }}"),
    "surplus": "{% for each in range(params.size, previous.size) %}\n---\n"
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: 'member-{{ each }}'}}\n{% endfor %}",
    "guard": f"{{% if {SHRINKS} %}}{{{{ fail('It cannot shrink') }}}}{{% endif %}}",
    "note": config_map("note", "{{ previous.size }}"),
}
TASKS = [
    shell("drain", "echo {{ previous.size }}-{{ params.size }} >> ran"),
    shell("drain-one", "echo {{ item }} >> ran"),
]


def install(space, *first_steps, **fields):
    steps = (step("member", forEach="range(params.size)"), step("never", when="params.stuck"))
    plans = {"deploy": plan(*first_steps, *steps)}
    space.apply(pod("db-0"), operator_version(TEMPLATES, plans, PARAMETERS, TASKS, **fields))
    resize(space, 3)


def resize(space, size):
    space.apply(instance(size=size))
    return space.wait_ready()


def get_stuck(space, size):
    space.apply(instance(size=size, stuck=True))
    space.wait_status(
        lambda status: status.plan_status["deploy"].phases[0].steps[-2].status == "COMPLETE"
    )
