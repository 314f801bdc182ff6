"""Finds a handler that does not return, from a second thread of the process that runs it."""

import faulthandler
import sys
import threading
import time
import traceback
from collections.abc import Callable
from types import FrameType

from ric.sdk.context import ObjectContext
from ric.sdk.instance import XAppInstance
from ric.sdk.loading import load_class
from ric.sdk.tracebacks import is_ours
from riclab.catalogue import construct
from riclab.checking.cases import Failure, Kind

START_FACTOR = 12  # Loading, starting and importing may take so many times as long as a handler.
_POLL_S = 0.1
_STARTS = {function.__code__ for function in (load_class, construct, XAppInstance.new_object, ObjectContext.start)}
_ENTRIES = {*_STARTS, ObjectContext.call.__code__}


class Watchdog:
    """It times each call of the user's code, so a slow network is never taken for a hang."""

    def __init__(self, on_hang: Callable[[Failure], None]) -> None:
        self.hang_s = float("inf")
        self._on_hang = on_hang
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        entry = None
        spent_s = 0.0
        while True:
            time.sleep(_POLL_S)
            frames = _from_entry()
            if not frames:
                faulthandler.cancel_dump_traceback_later()
                continue
            # Native code that keeps the interpreter's lock stops this thread too. Then this ends the process.
            faulthandler.dump_traceback_later(self.hang_s * START_FACTOR, exit=True)
            if frames[0] is not entry:
                entry = frames[0]
                spent_s = 0
            is_starting = entry.f_code in _STARTS or any(frame.f_code.co_name == "<module>" for frame in frames)
            spent_s += _POLL_S / START_FACTOR if is_starting else _POLL_S
            if spent_s > self.hang_s:
                self._on_hang(_hang(frames, self.hang_s * START_FACTOR if is_starting else self.hang_s))


def _from_entry() -> list[FrameType]:
    """The main thread's frames, from riclab's call of the user's code inwards. None if it is in no such call."""
    innermost = sys._current_frames()[threading.main_thread().ident or 0]
    frames = [frame for frame, _ in traceback.walk_stack(innermost)][::-1]
    return next((frames[depth:] for depth, frame in enumerate(frames) if frame.f_code in _ENTRIES), [])


def _hang(frames: list[FrameType], limit_s: float) -> Failure:
    own = [frame for frame in frames[1:] if not is_ours(frame.f_code.co_filename)]
    stack = traceback.StackSummary.extract((frame, frame.f_lineno or frame.f_code.co_firstlineno) for frame in own)
    cause = f"A call has not returned after {limit_s:g} s. It is in:\n{''.join(stack.format()).rstrip()}"
    return Failure(Kind.HANG, cause, place=stack[0].name if stack else "")
