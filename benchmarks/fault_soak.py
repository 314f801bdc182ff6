"""Seeded random faults in one process, on simulated time, and what the RIC promises under them.

Two xApps give each row that they send a power of its own. They note each outcome, and the network notes each row that
it applies. One of them also crashes, and the broker's own records must then account for its rows.
"""

import itertools
import random
from collections import Counter

import numpy as np

from e2proto.audit import control_rows
from ric.sdk import TxPower, XApp, on
from riclab import Testbed

MOST_FAULTS_AT_ONCE = 8
LONGEST_FAULT_MS = 600
HEALING_MS = 300  # A period, a round trip and the outcome's way back.


class Notebook:
    """It outlives the xApps' objects."""

    def __init__(self):
        self.numbers = itertools.count(1)
        self.is_sending = True
        self.sent = {"witness": Counter(), "victim": Counter()}
        self.heard = {"witness": Counter(), "victim": Counter()}

    def __copy__(self):
        return self


class Witness(XApp):
    notebook: Notebook

    @on.ues(period_ms=60, measurements=["serving_cell"], cell_measurements=[])
    def act(self, ues):
        own = ues.id[ues.id % 2 == isinstance(self, Victim)]
        if self.notebook.is_sending:
            numbers = [next(self.notebook.numbers) for _ in own]
            self.notebook.sent[self._name()].update(numbers)
            self.send(TxPower(own, power_of(numbers)))

    @on.outcome
    def note(self, outcome):
        self.notebook.heard[self._name()].update(number_of(outcome["power_w"]))

    def _name(self):
        return type(self).__name__.lower()


class Victim(Witness):
    pass


def power_of(numbers):
    return 0.5 + np.array(numbers) * 1e-9


def number_of(power_w):
    return np.rint((np.asarray(power_w) - 0.5) * 1e9).astype(int).tolist()


def random_fault(rng, cells):
    length_ms = rng.choice([0, 20, rng.uniform(0, LONGEST_FAULT_MS)])
    link = {"delay_ms": rng.uniform(0, 200), "jitter_ms": rng.uniform(0, 100), "loss": rng.choice([0, 0.3, 1])}
    return rng.choice(
        [
            {"event": "e2_degrades", **link},
            {"event": "node_disconnects", "cell": rng.choice(cells)},
            {"event": "node_reconnects", "cell": rng.choice(cells)},
            {"event": "ric_restarts", "down_ms": length_ms},
            {"event": "xapp_crashes", "xapp": "victim", "down_ms": length_ms},
            {"event": "xapp_stalls", "xapp": rng.choice(["witness", "victim"]), "for_ms": length_ms},
        ]
    )


class Soak:
    def __init__(self, bed):
        self.bed = bed
        self.applied = Counter()
        self.audited = Counter()
        self.wrong_sums = 0
        self._audit_number = 0
        ues = bed.wiring.lab.network.ues
        set_power = ues.set_power

        def noting(rows, power_w):
            self.applied.update(number_of(power_w))
            set_power(rows, power_w)

        ues.set_power = noting

    def step(self, ms):
        result = self.bed.step(ms)
        for counts in result.xapps.values():
            if counts["sent"] != counts["applied"] + counts["pending"] + sum(counts["failed"].values()):
                self.wrong_sums += 1
        while records := self.bed.wiring.operate(audit_after=self._audit_number).audit:
            self._audit_number = records[-1].number
            for record in records:
                self.audited.update(number_of([values["power_w"] for values, _ in control_rows(record)]))
        return result

    def heals(self, cells):
        """Ends every fault, and says whether both xApps then have rows applied."""
        self.bed.event("e2_degrades")
        for cell in cells:
            self.bed.event("node_reconnects", cell=cell)
        self.step(LONGEST_FAULT_MS)
        self.step(HEALING_MS)
        return all(counts["applied"] for counts in self.step(HEALING_MS).xapps.values())


def soak(faults, seed):
    """Says of each promise whether it was kept."""
    rng = random.Random(seed)
    notebook = Notebook()
    xapps = [Witness(notebook=notebook), Victim(notebook=notebook)]
    settings = {"ues.count": 6, "cells.count": 3, "ues.speed_mps": [0, 0]}
    with Testbed("hex", xapps, seed, settings) as bed:
        run = Soak(bed)
        cells = bed.cells.id.tolist()
        healed = []
        left = faults
        while left:
            burst = min(rng.randint(1, MOST_FAULTS_AT_ONCE), left)
            left -= burst
            for _ in range(burst):
                bed.event(**random_fault(rng, cells))
                run.step(rng.choice([0, 20, 40, 100]))
            healed.append(run.heals(cells))
        notebook.is_sending = False
        pending = run.step(HEALING_MS).controls["pending"]
        witness_heard = notebook.heard["witness"].copy()
    sent = notebook.sent["witness"] + notebook.sent["victim"]
    return {
        f"each of {len(sent):,} rows has exactly one outcome in the broker": run.audited == sent and not pending,
        "an xApp that never crashed heard each of its outcomes once": witness_heard == notebook.sent["witness"],
        "one that crashed heard none twice": max(notebook.heard["victim"].values()) == 1,
        f"none of {len(run.applied):,} rows was applied twice": max(run.applied.values()) == 1,
        "sent = applied + pending + failed, in each result": not run.wrong_sums,
        f"the loop healed after each of {len(healed):,} bursts of {faults:,} faults in all": all(healed),
    }
