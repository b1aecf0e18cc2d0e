"""tests/python/vectors.test.ts checks the same file against the inference loop."""

import json
import time
import unittest
from contextlib import suppress
from pathlib import Path

from rootgym import PROMPT_VERSION, TOOLS
from rootgym.conversation import MOST_FORMAT_ERRORS
from rootgym.errors import RETRYABLE
from rootgym.gym import RESET_OPTIONS
from rootgym.parse import FormatError, parse_reply
from rootgym.prompt import REPLY_FORMATS
from rootgym.render import Results, render_opening, render_problem

VECTORS = json.loads(Path(__file__).with_name("vectors.json").read_bytes())


class Vectors(unittest.TestCase):
    def test_constants(self) -> None:
        self.assertEqual(PROMPT_VERSION, VECTORS["prompt_version"])
        self.assertEqual(MOST_FORMAT_ERRORS, VECTORS["most_format_errors"])
        self.assertEqual(TOOLS, VECTORS["tools"])
        self.assertCountEqual(RESET_OPTIONS, VECTORS["reset_options"])
        self.assertCountEqual(RETRYABLE - {"UNREACHABLE"}, VECTORS["retryable"])

    def test_opening_and_problem(self) -> None:
        for each in REPLY_FORMATS:
            self.assertEqual(render_opening(VECTORS["first"], each), VECTORS["openings"][each])
            self.assertEqual(render_problem(VECTORS["problem"], each), VECTORS["problems"][each])

    def test_steps(self) -> None:
        results = Results()
        for step in VECTORS["steps"]:
            self.assertEqual(results.render(step["command"], step["output"]), step["shown"])

    def test_replies(self) -> None:
        for reply in VECTORS["replies"]:
            with self.subTest(reply):
                extras = {key: reply[key] for key in ("tool_calls", "cut_off") if key in reply}
                max_bytes = reply.get("max_command_bytes", VECTORS["max_command_bytes"])
                try:
                    read: object = parse_reply(reply["content"], max_bytes, **extras)
                except FormatError as problem:
                    read = str(problem)
                self.assertEqual(read, reply["read"])

    def test_hostile_replies_take_linear_time(self) -> None:
        for reply in VECTORS["hostile"]:
            with self.subTest(reply):
                content = reply["before"] + reply["repeated"] * (2**19 // len(reply["repeated"])) + reply["after"]
                start = time.process_time()
                with suppress(FormatError):
                    parse_reply(content, 2**20)
                # Quadratic work on half a mebibyte takes minutes.
                self.assertLess(time.process_time() - start, 10)

    def test_json_beyond_pythons_limits(self) -> None:
        self.assertRaisesRegex(FormatError, "no command", parse_reply, "[" * 100_000, 100)
        self.assertEqual(parse_reply(f'{{"name":"submit","n":{"1" * 5000}}}', 100), ["submit"])
