"""The facts that the shop may be reading wrongly just now, and which of them accounts for a wrong answer.

The answer is worked out again from the wrong facts. If that gives what the shop said, its code did nothing wrong. So
faults in data and in code can spoil the same figure at the same time, and each harm still has its one cause.
"""

from collections.abc import Callable
from itertools import combinations

from telemetry import Json

Reader = Callable[[Json], Json]

#: By the name of the fact, what becomes of its `value`.
_expressions: dict[str, str] = {}


def misread(step: Json) -> None:
    if "expression" in step:
        _expressions[step["fact"]] = step["expression"]
    else:
        del _expressions[step["fact"]]


def reader_of(*facts: str) -> Reader:
    """Gives a row with these facts wrong, and all others right."""
    return lambda row: row | {f: eval(_expressions[f], {**row, "value": row[f]}) for f in facts if f in row}


def signature_of(symptom: str, is_reproduced: Callable[[Reader], bool]) -> str:
    """The fewest facts are tried first, so the one that is named had a part in it."""
    for size in range(1, len(_expressions) + 1):
        for facts in combinations(_expressions, size):
            if is_reproduced(reader_of(*facts)):
                return f"misread {facts[0]}"
    return symptom
