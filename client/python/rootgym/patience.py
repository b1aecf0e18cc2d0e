import random
from dataclasses import dataclass, fields

_LEAST_COUNTS = {"retries": 0, "burst": 1}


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
    #: Resets and gradings sent to one server at once. It has a minute for each, so the rest wait here.
    burst: int = 64

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if (least := _LEAST_COUNTS.get(field.name)) is not None:
                if not isinstance(value, int) or value < least:
                    raise ValueError(f"{field.name} must be a whole number from {least}, not {value!r}")
            elif not isinstance(value, int | float) or not value > 0:
                raise ValueError(f"{field.name} must be a positive number of seconds, not {value!r}")

    def backoff_s(self, attempt: int) -> float:
        # The trainer seeds the shared generator, and its draws should not depend on our failures.
        jitter = random.SystemRandom().uniform(1, 2)
        return min(self.longest_backoff_s, self.first_backoff_s * 2.0 ** min(attempt, 30) * jitter)
