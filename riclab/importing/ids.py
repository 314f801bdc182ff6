"""Numbers for a log's ids, since E2 has no others."""

import hashlib
import re
import unicodedata
from collections.abc import Collection

import polars as pl

from e2proto.errors import InputError
from e2sim.inputs.sheets import BLANKS
from e2sim.scenario.limits import MAX_CELL_ID, MAX_UE_ID

_LARGEST = {"ue": MAX_UE_ID, "cell": MAX_CELL_ID}
_HASHES = {"ue": 10**14, "cell": MAX_CELL_ID + 1}  # A spreadsheet keeps 15 digits.
_WHOLE_NUMBER = re.compile(r"([+-]?\d{1,20})(?:[.,]0*)?")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,'\s])\d{3}(\1\d{3})*")  # As a spreadsheet may show it.
_PERHAPS_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]000")


class IdNumbers:
    """A whole number stands for itself. Any other text gets a hash, which is the same in every import."""

    def __init__(self) -> None:
        self._names: dict[tuple[str, int], str] = {}  # By entity and number.

    def numbers(self, entity: str, texts: pl.Series, missing: Collection[float | str]) -> pl.Series:
        """Null where there is no id."""
        numbers = {text: self.number(entity, text, missing) for text in texts.drop_nulls().unique()}
        known = {text: number for text, number in numbers.items() if number is not None}
        return texts.replace_strict(known, default=None, return_dtype=pl.Int64).cast(pl.Int64)

    def number(self, entity: str, text: str, missing: Collection[float | str] = ()) -> int | None:
        if text.lower() in BLANKS or text.lower() in missing:
            return None
        if _PERHAPS_THOUSANDS.fullmatch(text):
            raise InputError(f"the {entity} id '{text}' may have decimals or thousands: save ids as plain digits")
        digits = re.sub(r"\D", "", text) if _GROUPED.fullmatch(text) else text
        if whole := _WHOLE_NUMBER.fullmatch(digits):
            number = int(whole[1])
            if number < 0 or number in missing:
                return None
            if number <= _LARGEST[entity]:
                return number
        text = unicodedata.normalize("NFC", text)
        number = int.from_bytes(hashlib.sha256(text.encode()).digest()) % _HASHES[entity]
        self.name(entity, number, text)
        return number

    def name(self, entity: str, number: int, text: str) -> None:
        other = self._names.setdefault((entity, number), text)
        if other != text:
            raise InputError(f"the ids '{other}' and '{text}' would get the same number: rename one of them")

    def table(self) -> pl.DataFrame:
        rows = [(entity, number, text) for (entity, number), text in self._names.items()]
        schema = {"entity": pl.String(), "id": pl.Int64(), "name": pl.String()}
        return pl.DataFrame(rows, schema, orient="row").sort("entity", "name")
