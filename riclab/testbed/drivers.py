"""One driver for a Testbed's xApps, of which the commands run on this machine in every mode."""

from ric.smo.descriptor import Descriptor
from ric.smo.runtimes.driver import Driver, InstanceStatus, Launch


class WithCommands:
    def __init__(self, others: Driver, commands: Driver) -> None:
        self._others = others
        self._commands = commands

    def start(self, launch: Launch) -> None:
        driver = self._commands if launch.descriptor.command else self._others
        driver.start(launch)

    def stop(self, name: str, *, forget: bool = False) -> None:
        self._driver_of(name).stop(name, forget=forget)

    def restore_files(self, xapp_name: str, descriptor: Descriptor) -> None:
        self._driver_of(xapp_name).restore_files(xapp_name, descriptor)

    def remove_data(self, xapp_name: str) -> None:
        self._commands.remove_data(xapp_name)
        self._others.remove_data(xapp_name)

    def list(self) -> dict[str, InstanceStatus]:
        return self._others.list() | self._commands.list()

    def logs(self, name: str, lines: int) -> str:
        return self._driver_of(name).logs(name, lines)

    def _driver_of(self, name: str) -> Driver:
        return self._commands if name in self._commands.list() else self._others
