"""The policies by which a slice's UEs can share its PRBs. On E2, each goes by its place here."""

from typing import Literal, get_args

from e2proto.errors import InputError, unknown

SchedulerName = Literal["equal_prbs", "equal_rates", "best_channel"]
SCHEDULERS: tuple[SchedulerName, ...] = get_args(SchedulerName)
EQUAL_PRBS, EQUAL_RATES, BEST_CHANNEL = range(len(SCHEDULERS))


def number_of(name: str) -> int:
    """In any letter case, and with spaces or hyphens for its underscore."""
    numbers: dict[str, int] = {known: number for number, known in enumerate(SCHEDULERS)}
    plain = name.strip().lower().replace(" ", "_").replace("-", "_")
    if plain not in numbers:
        hint = "Without fast fading, round robin and proportional fair are equal_prbs."
        raise InputError(f"{unknown('scheduler', name, SCHEDULERS)} {hint}")
    return numbers[plain]
