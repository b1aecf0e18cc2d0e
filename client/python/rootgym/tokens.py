from collections.abc import Collection, Mapping, Sequence
from typing import Any

from .prompt import Message

_REPLY = "rootgym-reply-ends-here"


class Tokens:
    """A conversation as one growing sequence, in which the model's tokens stay exactly as they were sampled."""

    def __init__(
        self,
        tokenizer: Any,
        opening: Sequence[Message],
        *,
        budget: int,
        context: int,
        stop_ids: Collection[int],
        template_options: Mapping[str, object] | None = None,
    ) -> None:
        """`budget` bounds what follows the prompt, and `context` bounds the whole."""
        self._tokenizer = tokenizer
        self._stop_ids = stop_ids
        self._template_options = template_options or {}
        self.prompt = self._encode(self._render(opening))
        if len(self.prompt) >= context:
            raise ValueError(f"The prompt takes {len(self.prompt)} tokens, and the model's context is {context}.")
        self._budget = min(budget, context - len(self.prompt))
        self.completion: list[int] = []
        #: 1 for each token of the model's, and 0 for each of ours.
        self.mask: list[int] = []
        self.logprobs: list[float | None] = []

    def add_reply(self, ids: Sequence[int], logprobs: Sequence[float | None] | None = None) -> tuple[str, bool]:
        """Keeps as much as fits. Gives its text, and whether it was cut off."""
        kept = list(ids[: self._budget - len(self.completion)])
        self.completion += kept
        self.mask += [1] * len(kept)
        self.logprobs += logprobs[: len(kept)] if logprobs else [0.0] * len(kept)
        return self._tokenizer.decode(kept, skip_special_tokens=True), not self._has_stopped()

    def add_answer(self, text: str) -> bool:
        """Adds the next user message, unless that would leave the model no room to reply."""
        # Templates rewrite earlier turns, so only what follows a stand-in for the reply is taken.
        stand_in: list[Message] = [{"role": "user", "content": "."}, {"role": "assistant", "content": _REPLY}]
        _, found, rest = self._render([*stand_in, {"role": "user", "content": text}]).partition(_REPLY)
        if not found:
            raise ValueError("The chat template leaves out earlier replies, so it cannot hold a conversation.")
        ids = self._encode(rest)
        if self._has_stopped() and ids[0] in self._stop_ids:
            del ids[0]
        if len(self.completion) + len(ids) >= self._budget:
            return False
        self.completion += ids
        self.mask += [0] * len(ids)
        self.logprobs += [0.0] * len(ids)
        return True

    def _has_stopped(self) -> bool:
        return bool(self.completion) and self.completion[-1] in self._stop_ids

    def _render(self, messages: Sequence[Message]) -> str:
        options = {**self._template_options, "add_generation_prompt": True, "tokenize": False}
        return str(self._tokenizer.apply_chat_template(list(messages), **options))

    def _encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False))
