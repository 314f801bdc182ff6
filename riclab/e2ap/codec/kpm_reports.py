"""E2SM-KPM's indication messages. The usual shapes are written and read by hand, and the library reads any other."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from riclab.e2ap.codec import modules, per
from riclab.e2ap.codec.errors import CodecError, decoding
from riclab.e2ap.codec.identities import GNB_UE_KINDS, UeId, decode_ue, encode_ue
from riclab.e2ap.codec.kpm import Condition, LabelledMeasurement, decode_columns, encode_columns, encode_test

Record = list[float]  # One granularity period's value for each column. NaN is "no value".

_PER_UE = b"\x40\x00"  # How format 3 begins. It is an extension, so its length follows.
_MOST_INTEGER = 2**32 - 1
_PLAIN_LABELS = ({"none"}, {"slice"}, {"binX"})  # Each ends on a whole byte.


class Measurements(NamedTuple):
    ue: UeId | None
    """None in format 1, and for a UE of 4G."""
    columns: tuple[LabelledMeasurement, ...] | None
    """None if the message leaves them to the subscription."""
    records: list[Record]


class ReportWriter:
    """Writes the messages of one subscription. `integers` says which columns go as whole numbers."""

    def __init__(self, columns: Sequence[LabelledMeasurement], integers: Sequence[bool], granularity_ms: int) -> None:
        self._integers = integers
        self._ending = modules.encode("Columns", encode_columns(columns)) + modules.encode("Period", granularity_ms)

    def single(self, records: Sequence[Record]) -> bytes:
        """Format 1."""
        return b"\x0c" + self._measurements(records)

    def per_ue(self, ues: Iterable[tuple[UeId, Sequence[Record]]], most_bytes: int) -> Iterator[bytes]:
        """Format 3, in as many messages as it takes. Each UE's id must have its `ran`, to end on a whole byte."""
        items: list[bytes] = []
        size = 0
        for ue, records in ues:
            item = _listed_ue(ue) + b"\x60" + self._measurements(records)
            if items and size + len(item) > most_bytes:
                yield _per_ue(items)
                items = []
                size = 0
            items.append(item)
            size += len(item)
        if items:
            yield _per_ue(items)

    def _measurements(self, records: Sequence[Record]) -> bytes:
        out = bytearray((len(records) - 1).to_bytes(2))
        # The bits that wait for the next whole byte, behind a 1 that marks where they begin.
        waiting = 1
        for record in records:
            out += _padded(waiting << 2)
            out += per.length(len(record))
            waiting = 1
            for value, is_integer in zip(record, self._integers, strict=True):
                if not math.isfinite(value):
                    waiting = waiting << 3 | 2
                    continue
                if is_integer:
                    whole = min(max(round(value), 0), _MOST_INTEGER)
                    size = (whole.bit_length() + 7) // 8 or 1
                    out += _padded(waiting << 5 | size - 1)
                    out += whole.to_bytes(size)
                else:
                    out += _padded(waiting << 3 | 1)
                    out += per.real(value)
                waiting = 1
        return b"".join([out, _padded(waiting), self._ending])


@lru_cache(maxsize=1024)
def _padded(marked_bits: int) -> bytes:
    count = marked_bits.bit_length() - 1
    return ((marked_bits ^ 1 << count) << -count % 8).to_bytes((count + 7) // 8)


@lru_cache(maxsize=2**17)
def _listed_ue(ue: UeId) -> bytes:
    return modules.encode("ListedUe", {"ue": encode_ue(ue)})


def _per_ue(items: list[bytes]) -> bytes:
    return _PER_UE + per.with_length(b"".join([b"\0", (len(items) - 1).to_bytes(2), *items]))


class Matched(NamedTuple):
    column: LabelledMeasurement
    conditions: Sequence[Condition]
    ues: Sequence[UeId]


def encode_matched(matched: Sequence[Matched], records: Sequence[Record], granularity_ms: int) -> bytes:
    """Format 2. A record has a value for each UE of the first measurement, then of the second, and so on."""
    measurements = []
    for column, conditions, ues in matched:
        matches = [{"by": ("test", encode_test(condition))} for condition in conditions]
        matches = matches or [{"by": ("label", encode_columns([column])[0]["labels"][0]["label"])}]
        measurement: dict[str, Any] = {"measured": ("name", column.name), "matches": matches}
        if ues:
            measurement["ues"] = [{"ue": encode_ue(ue)} for ue in ues]
        measurements.append(measurement)
    encoded = [
        {"values": [("real", value) if math.isfinite(value) else ("none", None) for value in record]}
        for record in records
    ]
    message = {"records": encoded, "measurements": measurements, "granularity": granularity_ms}
    return modules.encode("KpmMessage", {"format": ("matched", message)})


class _UnusualError(Exception):
    """The message has a part that only the library reads."""


class ReportReader:
    """Reads formats 1 and 3. Most of their bytes repeat the columns' names, which it remembers and skips."""

    def __init__(self) -> None:
        self._columns: tuple[LabelledMeasurement, ...] = ()
        self._encoded_columns = b""

    def read(self, message: bytes) -> list[Measurements]:
        with decoding("the KPM message"):
            reader = per.Reader(message)
            if not message.startswith(_PER_UE):
                return [self._single(reader)]
            reader.octets(len(_PER_UE))
            content = reader.content()
            try:
                return self._per_ue(per.Reader(content))
            except _UnusualError:
                listed = modules.decode("PerUe", content)["ues"]
                return [_from_library(_ue_of_gnb(each["ue"]), each["measurements"]) for each in listed]

    def _single(self, reader: per.Reader) -> Measurements:
        try:
            _expect_zeros(reader, 3)
            return self._measurements(reader, None)
        except _UnusualError:
            kind, fields = modules.decode("KpmMessage", reader.data)["format"]
            if kind != "single":
                raise CodecError("the KPM message is of neither format 1 nor 3") from None
            return _from_library(None, fields)

    def _per_ue(self, reader: per.Reader) -> list[Measurements]:
        _expect_zeros(reader, 1)
        count = int.from_bytes(reader.octets(2)) + 1
        return [self._measurements(reader, _read_ue(reader)) for _ in range(count)]

    def _measurements(self, reader: per.Reader, ue: UeId | None) -> Measurements:
        preamble = reader.bits(3)
        if preamble & 4:
            raise _UnusualError
        records = [_read_record(reader) for _ in range(int.from_bytes(reader.octets(2)) + 1)]
        columns = self._read_columns(reader) if preamble & 2 else None
        if preamble & 1:
            reader.number(2)  # The granularity period.
        return Measurements(ue, columns, records)

    def _read_columns(self, reader: per.Reader) -> tuple[LabelledMeasurement, ...]:
        at = reader.align()
        if not self._columns or not reader.data.startswith(self._encoded_columns, at):
            if self._columns and reader.data.find(self._encoded_columns, 0, at) >= 0:
                raise _UnusualError  # Each UE has its own. Learning them one by one would take quadratic time.
            listed = modules.decode("Columns", reader.data[at:])
            if any(item["label"].keys() not in _PLAIN_LABELS for each in listed for item in each["labels"]):
                raise _UnusualError
            encoded = modules.encode("Columns", listed)
            if not reader.data.startswith(encoded, at):
                raise _UnusualError
            self._columns = decode_columns(listed)
            self._encoded_columns = encoded
        reader.bit += 8 * len(self._encoded_columns)
        return self._columns


def _expect_zeros(reader: per.Reader, count: int) -> None:
    if reader.bits(count):
        raise _UnusualError


def _read_ue(reader: per.Reader) -> UeId:
    kind = reader.bits(6)  # Between the extension bits of the item, the choice and the alternative.
    if kind in (0b000010, 0b000100):
        has_ran = reader.bits(1)
        number = reader.number(2)
        ran = int.from_bytes(reader.octets(8)) if has_ran else None
        return UeId(f1ap=number, ran=ran) if kind == 0b000010 else UeId(e1ap=number, ran=ran)
    present = reader.bits(5)
    if kind or present & 0b01011:  # Any list of E1AP ids, Xn id or node's id.
        raise _UnusualError
    amf = reader.number(3)
    _expect_zeros(reader, 1)
    guami = reader.octets(6)
    f1ap = None
    if present & 0b10000:
        _expect_zeros(reader, 3)  # The list has one item.
        f1ap = reader.number(2)
    ran = int.from_bytes(reader.octets(8)) if present & 0b00100 else None
    return UeId(amf, guami, f1ap, None, ran)


def _read_record(reader: per.Reader) -> Record:
    _expect_zeros(reader, 2)
    count = reader.length()
    if count >= per.FRAGMENT:
        raise _UnusualError
    data = reader.data
    bit = reader.bit
    record: Record = []
    for _ in range(count):  # This loop is most of the time that reading takes, so it calls no method of the reader.
        at = bit >> 3
        # Three bits choose the alternative, and an integer's next two are its size.
        head = (int.from_bytes(data[at : at + 2].ljust(2, b"\0")) >> 11 - (bit & 7)) & 31 if bit & 7 else data[at] >> 3
        if head < 4:
            start = (bit + 12) >> 3
            end = start + head + 1
            record.append(int.from_bytes(data[start:end]))
            bit = end << 3
        elif head < 8:
            start = ((bit + 10) >> 3) + 1
            end = start + data[start - 1]
            record.append(per.read_real(data[start:end]))
            bit = end << 3
        elif head < 12:
            record.append(math.nan)
            bit += 3
        else:
            raise _UnusualError
    if bit > 8 * len(data):
        raise CodecError("the message is cut short")
    reader.bit = bit
    return record


def _ue_of_gnb(choice: tuple[str, Any]) -> UeId | None:
    return decode_ue(choice) if choice[0] in GNB_UE_KINDS else None


def _from_library(ue: UeId | None, fields: dict[str, Any]) -> Measurements:
    records = [[math.nan if value is None else value for _, value in each["values"]] for each in fields["records"]]
    return Measurements(ue, decode_columns(fields["columns"]) if "columns" in fields else None, records)
