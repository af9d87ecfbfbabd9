"""Certificates that name where their issuer's is, which trustme does not make."""

import ipaddress
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM


def issued(folder, name, issuer=None, issuer_url=None):
    """The path of a server's certificate if `name` is an address, and else of an authority's."""
    key = signer = ec.generate_private_key(ec.SECP256R1())
    subject = issuer_name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    if issuer:
        signer = serialization.load_pem_private_key(issuer.with_suffix(".key").read_bytes(), None)
        issuer_name = x509.load_pem_x509_certificate(issuer.read_bytes()).subject
    now, day = datetime.now(UTC), timedelta(days=1)
    serial = x509.random_serial_number()
    builder = x509.CertificateBuilder(
        issuer_name, subject, key.public_key(), serial, now - day, now + day
    )
    if name[0].isdigit():
        address = x509.IPAddress(ipaddress.ip_address(name))
        builder = builder.add_extension(x509.SubjectAlternativeName([address]), critical=False)
    else:
        builder = builder.add_extension(x509.BasicConstraints(True, None), critical=True)
    if issuer_url:
        where = x509.UniformResourceIdentifier(issuer_url)
        access = x509.AccessDescription(x509.oid.AuthorityInformationAccessOID.CA_ISSUERS, where)
        builder = builder.add_extension(x509.AuthorityInformationAccess([access]), critical=False)
    path = folder / f"{name}.pem"
    path.write_bytes(builder.sign(signer, hashes.SHA256()).public_bytes(PEM))
    plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    path.with_suffix(".key").write_bytes(key.private_bytes(PEM, *plain))
    return path
