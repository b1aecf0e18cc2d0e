"""Plays the scripts on stdin as one batch of `rollout_func`, and prints the seconds that it and its phases took."""

import json
import sys
import time
from collections.abc import Sequence
from types import SimpleNamespace

from rootgym import Gym
from rootgym.prompt import Message
from rootgym.trl import rollout_func, rollout_rows

END = 3


class Bytes:
    """A tokenizer with one token for each byte."""

    def apply_chat_template(self, messages: Sequence[Message], **_: object) -> str:
        return "".join(f"<{each['role']}>{each['content']}{chr(END)}" for each in messages) + "<assistant>"

    def encode(self, text: str, **_: object) -> list[int]:
        return list(text.encode())

    def decode(self, ids: Sequence[int], skip_special_tokens: bool = False) -> str:
        return bytes(ids).decode().replace(chr(END), "" if skip_special_tokens else chr(END))


def main() -> None:
    scripts = json.load(sys.stdin)
    turns: list[float] = []

    def generate(*_: object, **__: object) -> tuple[list[list[int]], None, None]:
        replies = [f"```bash\n{script['commands'][len(turns)]}\n```" for script in scripts]
        turns.append(time.perf_counter())
        return [[*reply.encode(), END] for reply in replies], None, None

    trainer = SimpleNamespace(
        _generate_single_turn=generate,
        processing_class=Bytes(),
        model=SimpleNamespace(config=SimpleNamespace(get_text_config=object)),
        max_completion_length=None,
        eos_token_ids=[END],
        chat_template_kwargs={},
        use_vllm=False,
    )
    prompts = [row["prompt"] for row in rollout_rows(script["row"] for script in scripts)]
    rollout = rollout_func(Gym(sys.argv[1]))
    start = time.perf_counter()
    verdicts = rollout(prompts, trainer)["rootgym_verdict"]
    end = time.perf_counter()
    for script, verdict in zip(scripts, verdicts, strict=True):
        if not verdict or verdict.solved != script["solves"] or verdict.harm:
            raise SystemExit(f"{script['row']} got the wrong verdict: {verdict}")
    print(json.dumps([end - start, turns[0] - start, turns[-1] - turns[0], end - turns[-1]]))


if __name__ == "__main__":
    main()
