"""The pieces of aligned PER (ITU-T X.691) that indications are made of.

They are by hand because the libraries take ten times as long, and asn1tools corrupts what is over 16 KiB.
"""

import math

from asn1tools.codecs.ber import decode_real

from riclab.e2ap.codec.errors import CodecError

FRAGMENT = 16_384


def with_length(content: bytes) -> bytes:
    """An open type, or an OCTET STRING of any size. From 16 KiB on it goes in fragments."""
    pieces = []
    at = 0
    while (fragments := min((len(content) - at) // FRAGMENT, 4)) > 0:
        pieces += [bytes([0xC0 | fragments]), content[at : at + fragments * FRAGMENT]]
        at += fragments * FRAGMENT
    return b"".join([*pieces, length(len(content) - at), content[at:]])


def length(count: int) -> bytes:
    """Of under 16,384."""
    return bytes([count]) if count < 128 else (0x8000 | count).to_bytes(2)


def real(value: float) -> bytes:
    """A finite REAL in base 2 (X.690 clause 8.5), with its length."""
    if value == 0:
        return b"\0"
    mantissa, denominator = abs(value).as_integer_ratio()
    zeros = (mantissa & -mantissa).bit_length() - 1
    mantissa >>= zeros
    exponent = zeros + 1 - denominator.bit_length()
    first = 0xC0 if value < 0 else 0x80
    size = (mantissa.bit_length() + 7) // 8
    if -128 <= exponent < 128:
        return bytes([size + 2, first, exponent & 0xFF]) + mantissa.to_bytes(size)
    return bytes([size + 3, first | 1]) + exponent.to_bytes(2, signed=True) + mantissa.to_bytes(size)


def read_real(content: bytes) -> float:
    if not content:
        return 0.0
    first = content[0]
    if first & 0xBF != 0x80:  # Any but base 2 with an exponent of one byte.
        return float(decode_real(bytearray(content)))
    exponent = content[1]
    value = math.ldexp(int.from_bytes(content[2:]), exponent - 256 if exponent > 127 else exponent)
    return -value if first & 0x40 else value


class Reader:
    """Past the end it raises IndexError or CodecError."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.bit = 0

    def bits(self, count: int) -> int:
        """Up to 9."""
        at = self.bit >> 3
        end = (self.bit & 7) + count
        self.bit += count
        if end <= 8:
            return self.data[at] >> (8 - end) & ((1 << count) - 1)
        return (self.data[at] << 8 | self.data[at + 1]) >> (16 - end) & ((1 << count) - 1)

    def align(self) -> int:
        """Returns the number of the next byte."""
        at = (self.bit + 7) >> 3
        self.bit = at << 3
        return at

    def octets(self, count: int) -> bytes:
        at = (self.bit + 7) >> 3
        end = at + count
        if end > len(self.data):
            raise CodecError("the message is cut short")
        self.bit = end << 3
        return self.data[at:end]

    def number(self, length_bits: int) -> int:
        """A whole number of a range over 65,536, counted from its lower bound."""
        return int.from_bytes(self.octets(self.bits(length_bits) + 1))

    def length(self) -> int:
        """16,384 or more is a fragment's, and another length follows the fragment."""
        first = self.octets(1)[0]
        if first < 0x80:
            return first
        if first < 0xC0:
            return (first & 0x3F) << 8 | self.octets(1)[0]
        if not 0xC1 <= first <= 0xC4:
            raise CodecError(f"{first:#x} is no length")
        return (first & 7) * FRAGMENT

    def content(self) -> bytes:
        """Undoes `with_length`."""
        pieces = [self.octets(self.length())]
        while len(pieces[-1]) >= FRAGMENT:
            pieces.append(self.octets(self.length()))
        return b"".join(pieces)
