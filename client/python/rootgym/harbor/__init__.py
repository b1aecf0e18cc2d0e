"""For `harbor run --env rootgym.harbor:Environment --verifier rootgym.harbor:Verifier`."""

from .environment import Environment, Verifier

__all__ = ["Environment", "Verifier"]
