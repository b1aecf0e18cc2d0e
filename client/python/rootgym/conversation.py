from .episode import OVER, Episode
from .parse import FormatError, parse_reply
from .render import render_problem

#: After this many unusable replies in a row the machine is graded as it stands: the failure is the model's own.
MOST_FORMAT_ERRORS = 3


class Conversation:
    """An episode played in plain text, by the rules of rootgym's own inference loop."""

    def __init__(self, episode: Episode) -> None:
        self.episode = episode
        self.opening = episode.opening("text")
        self._errors_in_a_row = 0

    async def answer(self, reply: str, *, cut_off: bool = False) -> str:
        """Runs what a reply asks for, and gives the next user message. Stop once `episode.done`."""
        if self.episode.done:
            return OVER
        try:
            commands = parse_reply(reply, self.episode.max_command_bytes, cut_off=cut_off)
        except FormatError as problem:
            self._errors_in_a_row += 1
            if self._errors_in_a_row >= MOST_FORMAT_ERRORS:
                await self.episode.finish()
            return render_problem(str(problem), "text")
        self._errors_in_a_row = 0
        return "\n\n".join([await self.episode.bash(command, reply=reply) for command in commands])
