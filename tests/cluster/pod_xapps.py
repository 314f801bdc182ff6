"""xApps that the tests deploy to a cluster."""

from ric.sdk import XApp, on


class Glutton(XApp):
    @on.start
    def eat(self):
        self.meal = b"x" * 2**30

    @on.timer(period_ms=100)
    def rest(self):
        pass


class Tally(XApp):
    """Says when it has had fifty reports in a row of its domain's, and at once if one is missing."""

    per = "domain"
    last_ms = None
    in_a_row = 0

    @on.cells(period_ms=200)
    def count(self, cells):
        where = f"{self.served_network.name} {self.group}"
        if self.last_ms is not None and cells.time_ms != self.last_ms + 200:
            print(f"lost {where}")
            self.in_a_row = 0
        self.last_ms = cells.time_ms
        self.in_a_row += 1
        if self.in_a_row % 50 == 0:
            print(f"whole {where}")
