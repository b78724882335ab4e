"""How a test asks the harness to do something to a node: a line each way, on a private socket."""

import asyncio
import os
import socket
from collections.abc import Sequence
from pathlib import Path

from tests.e2e.harness.node import Node

VARIABLE = "KUDO_E2E_SWITCHBOARD"
_ACTIONS = ("switch_off", "switch_on", "cut_off", "reconnect")
_DONE = "done"


def is_present() -> bool:
    return VARIABLE in os.environ


def ask(action: str, node: str, *arguments: str) -> None:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(os.environ[VARIABLE])
        connection.sendall(f"{' '.join((action, node, *arguments))}\n".encode())
        with connection.makefile() as answers:
            answer = answers.read()
    assert answer == _DONE, f"Cannot {action} {node}: {answer}"


async def serve(path: Path, nodes: Sequence[Node]) -> asyncio.Server:
    actions = {(name, node.name): getattr(node, name) for name in _ACTIONS for node in nodes}

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            action, node, *arguments = (await reader.readline()).decode().split()
            await actions[action, node](*arguments)
            writer.write(_DONE.encode())
        except Exception as error:  # It is the test's to report.
            writer.write(repr(error).encode())
        writer.close()

    return await asyncio.start_unix_server(answer, path)
