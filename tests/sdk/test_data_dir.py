from pathlib import Path

import pytest

from ric.sdk import XApp, on
from riclab import InputError
from tests.support import run


class Looker(XApp):
    @on.start
    def look(self):
        self.seen = self.data_dir, self.served_network


def test_an_object_that_runs_again_gets_the_new_runs_empty_folder():
    class Writer(XApp):
        @on.start
        def write(self):
            self.found = list(self.data_dir.iterdir())
            (self.data_dir / "note").write_text("hello")

    writer = Writer()
    for _ in range(2):
        run("hex", [writer], 0, cells__count=1)
        assert writer.found == []


def test_an_object_knows_which_run_of_which_network_it_serves():
    first, second = Looker(), Looker()
    for looker in (first, second):
        run("hex", [looker], 0, cells__count=1)
    network, again = first.seen[1], second.seen[1]
    assert network.name == again.name != ""
    assert network.epoch != again.epoch
    assert network.lockstep


class Paths:
    data_dir = Path("mine")


class Required(Looker):
    data_dir: Path


class WithDefault(Looker):
    data_dir: Path = Path("mine")


class InConstructor(Looker):
    def __init__(self):
        super().__init__()
        self.data_dir = Path("mine")


class AsProperty(Looker):
    data_dir = property(lambda self: Path("mine"))


class FromLaterBase(Looker, Paths):
    pass


@pytest.mark.parametrize(
    "build", [lambda: Required(data_dir="mine"), WithDefault, InConstructor, AsProperty, FromLaterBase]
)
def test_an_xapps_own_data_dir_stays_its_own(build):
    xapp = build()
    run("hex", [xapp], 0, cells__count=1)
    assert xapp.seen[0] == Path("mine")


def test_a_field_called_data_dir_with_no_default_is_still_required():
    with pytest.raises(InputError, match="the field 'data_dir' is missing"):
        Required()
