import random
from dataclasses import dataclass, fields


@dataclass(frozen=True)
class Patience:
    """Every limit on waiting for a server."""

    #: For opening a connection, and for closing it.
    connect_s: float = 10
    #: For a reset, which the server gives up after 50 s, and for a split's rows.
    reset_s: float = 65
    #: Added to the server's limits for a command and for grading.
    slack_s: float = 15
    #: Further rounds of all the servers, after the first round of resets has failed.
    retries: int = 8
    first_backoff_s: float = 0.25
    longest_backoff_s: float = 15
    #: Between signs of life, or a third of the server's idle limit if that is less.
    heartbeat_s: float = 60

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if field.name == "retries":
                if not isinstance(value, int) or value < 0:
                    raise ValueError(f"retries must be a whole number from 0, not {value!r}")
            elif not isinstance(value, int | float) or not value > 0:
                raise ValueError(f"{field.name} must be a positive number of seconds, not {value!r}")

    def backoff_s(self, attempt: int) -> float:
        # The trainer seeds the shared generator, and its draws should not depend on our failures.
        jitter = random.SystemRandom().uniform(1, 2)
        return min(self.longest_backoff_s, self.first_backoff_s * 2.0 ** min(attempt, 30) * jitter)
