"""The same four objects as a chart, installed by `helm install --wait`."""

import asyncio
import json
import time

from benchmarks.workload import bare_objects, in_parallel, named
from kudo_py.sandbox import ControlPlane
from kudo_py.sandbox.download import helm_program


async def install(cluster: ControlPlane, namespace: str, numbers: range) -> float:
    helm, chart = helm_program(), cluster.directory / "chart"
    (chart / "templates").mkdir(parents=True, exist_ok=True)
    (chart / "Chart.yaml").write_text("{apiVersion: v2, name: fleet, version: 1.0.0}")
    documents = map(json.dumps, named(await bare_objects(), "{{ .Release.Name }}"))
    (chart / "templates" / "all.yaml").write_text("\n---\n".join(documents))

    async def release(number: int) -> None:
        process = await asyncio.create_subprocess_exec(
            *(helm, "install", f"web-{number}", chart, "--wait", "--namespace", namespace),
            env={"HOME": str(cluster.directory), "KUBECONFIG": str(cluster.kubeconfig)},
            stdout=asyncio.subprocess.DEVNULL,
        )
        if await process.wait():
            raise RuntimeError(f"helm could not install web-{number}.")

    start = time.perf_counter()
    await in_parallel(release, numbers)
    return time.perf_counter() - start
