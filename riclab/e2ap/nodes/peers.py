"""What the nodes do differently for a RIC that cannot bear all that the standards allow."""

from collections.abc import Callable
from dataclasses import dataclass

from riclab.e2ap.codec import kpm
from riclab.e2ap.vocabulary import OWN_NODE, OWN_NODE_FOR_FLEXRIC


@dataclass(frozen=True)
class RicDialect:
    description: str
    styles: tuple[int, ...]
    stamp: Callable[[int], bytes]
    delay_factor: float
    """Its unit of delay in one of the standard's, which is 0.1 ms."""
    first_format: int
    """The number that it gives RC's first formats."""
    has_own_names: bool
    """Whether KPM also offers every measurement as riclab defines it."""
    declares_controls: bool
    has_no_value: bool
    """Without it, an unknown value is 0."""
    bears_errors: bool
    """Whether it may be told of a failed subscription, an error or an outcome."""


STANDARD = RicDialect(
    description=OWN_NODE,
    styles=(kpm.NODE, kpm.ONE_UE, kpm.EACH_MATCHING, kpm.ALL_MATCHING, kpm.LISTED_UES),
    stamp=kpm.ntp_stamp,
    delay_factor=1,
    first_format=1,
    has_own_names=True,
    declares_controls=True,
    has_no_value=True,
    bears_errors=True,
)

# Its stock xApps subscribe to all that is declared, and crash on other styles of KPM, on "no value", and on these
# styles of control. Its RIC aborts on most failures.
FLEXRIC = RicDialect(
    description=OWN_NODE_FOR_FLEXRIC,
    styles=(kpm.NODE, kpm.ALL_MATCHING),
    stamp=kpm.flexric_stamp,
    delay_factor=100,
    first_format=0,
    has_own_names=False,
    declares_controls=False,
    has_no_value=False,
    bears_errors=False,
)
