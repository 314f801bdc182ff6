"""Will an xApp survive a real network? `riclab check`, and the assertion of the tests that it prints."""

from riclab.checking.judge import assert_survives

__all__ = ["assert_survives"]
