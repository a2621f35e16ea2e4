"""An OPC UA client with the credentials and certificates that the environment names."""

import os
from pathlib import Path

from asyncua import Client, ua
from asyncua.crypto import security_policies
from asyncua.crypto.uacrypto import CertProperties
from cryptography import x509
from cryptography.hazmat.primitives import serialization

from grindsense.core.errors import GrindsenseError

USERNAME, PASSWORD, CERT, KEY, TRUSTED = (
    f"GRINDSENSE_OPCUA_{name}" for name in ("USERNAME", "PASSWORD", "CERT", "KEY", "TRUSTED")
)
_TIMEOUT_S = 5.0
_SESSION_S = 60
"""A control has room for only a few sessions, so that of a process which was killed must not linger."""
_POLICIES = (
    security_policies.SecurityPolicyAes256Sha256RsaPss,
    security_policies.SecurityPolicyBasic256Sha256,
    security_policies.SecurityPolicyAes128Sha256RsaOaep,
)


def is_encrypted() -> bool:
    return any(os.environ.get(name) for name in (CERT, KEY, TRUSTED))


async def client_for(url: str) -> Client:
    """With certificates, it signs and encrypts, and speaks only to a server whose certificate is trusted."""
    client = Client(url, timeout=_TIMEOUT_S, watchdog_intervall=_TIMEOUT_S)
    client.name = client.description = "grindsense"
    client.session_timeout = 1000 * _SESSION_S
    if username := os.environ.get(USERNAME):
        client.set_user(username)
        client.set_password(os.environ.get(PASSWORD, ""))
    certificate, key, trusted = _files() if is_encrypted() else (None, b"", [])
    endpoints = await client.connect_and_get_server_endpoints()
    if certificate is None:
        if all(endpoint.SecurityMode != ua.MessageSecurityMode.None_ for endpoint in endpoints):
            raise GrindsenseError(f"{url} takes only secure connections. Set {CERT}, {KEY} and {TRUSTED}.")
        return client
    offered = [
        (policy, endpoint.ServerCertificate or b"")
        for policy in _POLICIES
        for endpoint in endpoints
        if (endpoint.SecurityPolicyUri, endpoint.SecurityMode) == (policy.URI, ua.MessageSecurityMode.SignAndEncrypt)
    ]
    if not offered:
        raise GrindsenseError(f"{url} offers no sound encryption. Allow Basic256Sha256 with SignAndEncrypt on it.")
    # A server's certificate may be followed by its authorities'.
    known = [(policy, der) for policy, chain in offered for der in trusted if chain.startswith(der)]
    if not known:
        raise GrindsenseError(f"{url}: the server's certificate is not trusted. Put a copy of it in {TRUSTED}.")
    policy, server = known[0]
    client.application_uri = _application_uri(certificate)
    ours = CertProperties(_der(certificate), "der")
    await client.set_security(policy, ours, CertProperties(key, "der"), None, CertProperties(server, "der"))
    return client


def _files() -> tuple[x509.Certificate, bytes, list[bytes]]:
    """Our certificate, and as DER our key and the servers' certificates."""
    if missing := [name for name in (CERT, KEY, TRUSTED) if not os.environ.get(name)]:
        raise GrindsenseError(f"an encrypted OPC UA connection needs {CERT}, {KEY} and {TRUSTED}. Set {missing[0]}.")
    try:
        data, trusted = Path(os.environ[KEY]).read_bytes(), Path(os.environ[TRUSTED])
        load = serialization.load_pem_private_key if b"-----BEGIN" in data else serialization.load_der_private_key
        key = load(data, None).private_bytes(
            serialization.Encoding.DER, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        listed = trusted.iterdir() if trusted.is_dir() else ()
        paths = [path for path in listed if path.suffix.lower() in (".der", ".pem", ".crt", ".cer")] or [trusted]
        return _certificate(Path(os.environ[CERT])), key, [_der(_certificate(path)) for path in paths]
    except (OSError, ValueError, TypeError) as error:
        remedy = "Name PEM or DER files, and a key that has no password."
        raise GrindsenseError(f"the files in {CERT}, {KEY} or {TRUSTED} cannot be used. {remedy}") from error


def _certificate(path: Path) -> x509.Certificate:
    data = path.read_bytes()
    return x509.load_pem_x509_certificate(data) if b"-----BEGIN" in data else x509.load_der_x509_certificate(data)


def _der(certificate: x509.Certificate) -> bytes:
    return certificate.public_bytes(serialization.Encoding.DER)


def _application_uri(certificate: x509.Certificate) -> str:
    """A server refuses a client that calls itself something else than its certificate does."""
    try:
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        return names.get_values_for_type(x509.UniformResourceIdentifier)[0]
    except (x509.ExtensionNotFound, IndexError) as error:
        remedy = "Make one with subjectAltName=URI:urn:HOST:grindsense."
        raise GrindsenseError(f"the certificate in {CERT} names no application. {remedy}") from error
