"""A solver that knows nothing of rootgym, for tests/extras/harnesses.check.ts."""

import unittest

from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import bash
from inspect_ai.util import sandbox


@solver
def stranger() -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        check, machine = unittest.TestCase(), sandbox()
        await machine.write_file("/tmp/new/it's", b"\0\xff")
        check.assertEqual(await machine.read_file("/tmp/new/it's", text=False), b"\0\xff")
        with check.assertRaises(FileNotFoundError):
            await machine.read_file("/tmp/absent")
        said = await machine.exec(["sh", "-c", "cat; echo $A $PWD; id -nu"], "in ", "/tmp", {"A": "a'b"}, "nobody")
        check.assertEqual(said.stdout, "in a'b /tmp\nnobody\n")
        check.assertEqual((await machine.exec(["bash", "-c", "echo $A $PWD"])).stdout, "/root\n")
        state.tools = [bash()]
        while not any(message.role == "tool" and message.error for message in state.messages):
            state = await generate(state, tool_calls="single")
        return state

    return solve
