"""Exports incidents of the server at ROOTGYM_URL as a Harbor dataset. It holds tickets, and no grader or solution."""

import argparse
import asyncio
import json
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from .. import harness
from ..errors import GymError
from ..gym import Row, reset_options
from .environment import DEFINITION

_AT_ONCE = 2
#: A slow model's hour for the usual 30 steps.
_SECONDS_A_STEP = 120
_OURS = "--env rootgym.harbor:Environment --verifier rootgym.harbor:Verifier"

#: Harbor takes no task without one.
_TEST = f"""#!/bin/sh
echo 'A rootgym server grades this task. Run it with {_OURS}' >&2
exit 1
"""


async def _export(row: Row, dataset: Path) -> None:
    # Only a reset tells the ticket and the rules.
    async with await harness.start(row) as episode:
        briefing, state = episode.briefing, episode.state
    labels = {name: row[name] for name in ("difficulty", "level", "held_out") if row.get(name) is not None}
    reset = reset_options(state["options"] | {"task": state["task_name"], "seed": state["seed"]})
    config = [
        "[metadata]",
        *(f"{name} = {json.dumps(value)}" for name, value in labels.items()),
        f"\n[agent]\ntimeout_sec = {briefing['limits']['max_steps'] * _SECONDS_A_STEP}",
        '\n[environment]\nnetwork_mode = "no-network"\n',
    ]
    files = {
        "instruction.md": f"{briefing['system_prompt']}\n\nTicket:\n{briefing['ticket'].strip()}\n",
        "task.toml": "\n".join(config),
        f"environment/{DEFINITION}": json.dumps({"reset": reset, "task_version": state["task_version"]}, indent=2),
        "tests/test.sh": _TEST,
    }
    for name, text in files.items():
        path = dataset / re.sub(r"[^\w-]", "-", harness.name_of(row), flags=re.ASCII) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


async def _export_all(rows: Sequence[Row], dataset: Path) -> None:
    async def export_each(some: Sequence[Row]) -> None:
        for row in some:
            await _export(row, dataset)

    await asyncio.gather(*(export_each(rows[first::_AT_ONCE]) for first in range(_AT_ONCE)))


def main() -> None:
    parser = argparse.ArgumentParser(prog="rootgym-harbor", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="task-or-suite")
    parser.add_argument("--split", help="rows drawn from this split instead")
    parser.add_argument("--seeds", type=int, default=1, help="seeds of each task, or rows of the split (default: 1)")
    parser.add_argument("--seed", type=int, default=0, help="the first seed, or that of the draw (default: 0)")
    parser.add_argument("--out", type=Path, required=True, help="a new or empty folder")
    flags = parser.parse_args()
    try:
        if flags.out.exists() and any(flags.out.iterdir()):
            raise ValueError(f"{flags.out} is not empty. Give another --out.")
        rows = harness.choose_rows(flags.names, flags.split, flags.seeds, flags.seed)
        asyncio.run(_export_all(rows, flags.out))
    except (GymError, OSError, ValueError) as error:
        parser.exit(1, f"{error}\n")
    print(f"Tasks written: {len(rows)}. To play them:")
    print(f"  harbor run --path {shlex.quote(str(flags.out))} {_OURS} --agent terminus-2 --model MODEL")


if __name__ == "__main__":
    main()
