RETRYABLE = frozenset({"CAPACITY_REACHED", "FACTORY_ERROR", "EPISODE_LOST", "INTERNAL_ERROR", "UNREACHABLE"})


class GymError(Exception):
    """A refusal or a failure of the gym's, never a score. `code` is the protocol's, or UNREACHABLE."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.message} ({self.code})"

    @property
    def retryable(self) -> bool:
        return self.code in RETRYABLE
