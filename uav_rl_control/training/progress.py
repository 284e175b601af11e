"""How a learner tells its caller how far it has come."""

from collections.abc import Callable

Progress = Callable[[float, str], None]


def silent(share: float, note: str) -> None:
    """Reports to nobody."""
