"""Unit tests of an xApp's handlers, with no network."""

from ric.sdk.testing.harness import Harness

__all__ = ["Harness"]
