"""The process that runs the trials. Each comes pickled on its standard input, and so leaves its answer."""

import logging
import os
import pickle
import sys
from pathlib import Path

from e2proto.errors import InputError
from ric.process import run_main
from riclab.checking.cases import Failure
from riclab.checking.trial import Behaviour, observe
from riclab.checking.watchdog import Watchdog


def serve() -> None:
    trials = os.fdopen(os.dup(0), "rb")
    answers = os.fdopen(os.dup(1), "wb")
    # The xApp may print, or read.
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    logging.getLogger("ric.sdk").setLevel(logging.ERROR)  # Its warnings are about the controls that are judged here.

    def answer(result: Behaviour | InputError) -> None:
        pickle.dump(result, answers)
        answers.flush()

    def give_up(failure: Failure) -> None:
        answer(Behaviour(failure))
        os._exit(1)

    watchdog = Watchdog(give_up)
    while trials.peek(1):
        trial = pickle.load(trials)
        watchdog.hang_s = trial.hang_s
        try:
            answer(observe(trial))
        except InputError as error:
            answer(InputError(str(error)))
        sys.stdout.flush()


if __name__ == "__main__":
    run_main(serve)
