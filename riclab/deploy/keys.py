"""The keys that encrypt a RIC's links. Each is in the folder of a secret that its holder needs anyway."""

import datetime
import ipaddress
import socket
import ssl
from dataclasses import dataclass
from pathlib import Path

from e2proto.addresses import Trust
from e2proto.encryption import Certificate, checked_curve_key
from e2proto.errors import InputError
from e2proto.files import read_text
from riclab.deploy.secrets import Kind, is_missing, write_secret

OWN_NAME = "riclab"
"""A certificate with this subject serves one link of one RIC. So it is checked for this name, whatever the host."""
_LIFETIME = datetime.timedelta(days=3650)
_CLOCKS_DIFFER = datetime.timedelta(days=1)


@dataclass(frozen=True)
class TlsLink:
    service: Kind
    """The folder with its tls.crt and tls.key."""
    client: Kind
    """The folder with the ca.crt that those are checked against."""

    def certificate(self, secrets: Path) -> Certificate:
        return Certificate(chain=secrets / self.service / "tls.crt", key=secrets / self.service / "tls.key")

    def authority(self, secrets: Path) -> Path:
        return secrets / self.client / "ca.crt"


E2 = TlsLink(service="bus", client="agent")
LAB = TlsLink(service="lab", client="lab")
API = TlsLink(service="api", client="api")


def create_keys(secrets: Path) -> None:
    """For each link that has none yet. One that has any of its files keeps what it has."""
    import zmq

    for link in (E2, LAB, API):
        own = link.certificate(secrets)
        if all(map(is_missing, (own.chain, own.key, link.authority(secrets)))):
            chain, key = _self_signed()
            write_secret(own.key, key)
            write_secret(own.chain, chain)
            write_secret(link.authority(secrets), chain)
    if is_missing(_curve_file(secrets)):
        write_secret(_curve_file(secrets), zmq.curve_keypair()[1])


def read_certificate(secrets: Path, link: TlsLink) -> Certificate:
    certificate = link.certificate(secrets)
    _require(certificate.chain, secrets)
    _require(certificate.key, secrets)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate.chain, certificate.key, password="")
    except ssl.SSLError:
        raise InputError(
            f"{certificate.chain} and {certificate.key} are not a certificate and its key, in PEM with no password"
        ) from None
    except OSError as error:
        raise InputError(f"cannot read {certificate.chain} and {certificate.key}: {error.strerror}") from None
    return certificate


def read_trust(secrets: Path, link: TlsLink) -> Trust:
    file = _require(link.authority(secrets), secrets)
    return trust_in(read_text(file, 1), file)


def trust_in(pem: str, source: object) -> Trust:
    """What a ca.crt with this text stands for."""
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import Encoding

    try:
        certificates = x509.load_pem_x509_certificates(pem.encode())
    except ValueError:
        raise InputError(f"{source} holds no certificate in PEM, which starts -----BEGIN CERTIFICATE-----") from None
    is_ours = all(certificate.subject.rfc4514_string() == f"CN={OWN_NAME}" for certificate in certificates)
    key = b"".join(certificate.public_bytes(Encoding.PEM) for certificate in certificates).decode()
    return Trust(key, OWN_NAME if is_ours else "")


def read_curve_key(secrets: Path) -> str:
    """The broker's secret one."""
    file = _require(_curve_file(secrets), secrets)
    return checked_curve_key(read_text(file, 1), file)


def read_bus_trust(secrets: Path) -> Trust:
    import zmq

    return Trust(zmq.curve_public(read_curve_key(secrets).encode()).decode())


def _curve_file(secrets: Path) -> Path:
    return secrets / "bus" / "curve.key"


def _require(file: Path, secrets: Path) -> Path:
    if is_missing(file):
        raise InputError(
            f"an encrypted link needs {file}, which is missing or empty. `riclab serve secrets --secrets {secrets}` "
            "makes it on the RIC's host, from where other hosts copy it. Or start every service with --plaintext."
        )
    return file


def _self_signed() -> tuple[bytes, bytes]:
    """A certificate and its key, in PEM."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.x509.oid import ExtendedKeyUsageOID

    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name.from_rfc4514_string(f"CN={OWN_NAME}")
    # All but the first are for other programs, such as curl.
    hosts = [host for host in (OWN_NAME, "localhost", socket.gethostname()) if host.isascii()]
    addresses = [ipaddress.ip_address(address) for address in ("127.0.0.1", "::1")]
    names = x509.SubjectAlternativeName([*map(x509.DNSName, hosts), *map(x509.IPAddress, addresses)])
    now = datetime.datetime.now(datetime.UTC)
    certificate = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - _CLOCKS_DIFFER)
        .not_valid_after(now + _LIFETIME)
        .add_extension(names, critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return certificate.public_bytes(pem), secret
