"""Which of a Testbed's modes can run an xApp."""

from collections.abc import Mapping

from e2proto.errors import InputError, unknown
from riclab import MODES
from riclab.deploy.choices import AnyXApp
from riclab.deploy.programs import Program


def modes_for(xapp: AnyXApp) -> tuple[str, ...]:
    """The quickest first. In the mode docker, a command runs on this machine, beside the containers."""
    if not isinstance(xapp, Program):
        return MODES
    return ("processes", "docker") if xapp.descriptor.command else ("docker",)


def choose_mode(wanted: str | None, xapps: Mapping[str, AnyXApp]) -> str:
    """The one that is wanted, unless it cannot run them all. With none wanted, the quickest that can."""
    if wanted is not None and wanted not in MODES:
        raise InputError(unknown("mode", wanted, MODES))
    able = [mode for mode in MODES if all(mode in modes_for(xapp) for xapp in xapps.values())]
    if wanted is None:
        return able[0]
    if wanted not in able:
        name = min(xapps, key=lambda name: len(modes_for(xapps[name])))
        raise InputError(
            f"the mode {wanted} cannot run the xApp '{name}', which is {xapps[name]!r}: "
            f"choose the mode {' or '.join(able)}"
        )
    return wanted
