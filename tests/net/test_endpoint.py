"""The HTTP client, against servers that speak TLS, hang up or stay silent."""

import base64
import datetime
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from stackroom.net.endpoint import Endpoint, EndpointError, bearer
from stackroom.seal.errands import connecting

REPLY = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}"


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as made:
        made.settimeout(30)
        yield made


def start_call(listener, origin="http://127.0.0.1", timeout=30):
    """Calls the listener on another thread, and returns the future."""
    url = f"{origin}:{listener.getsockname()[1]}"
    endpoint = Endpoint(url, connecting(url, allow_remote=False))
    pool = ThreadPoolExecutor()
    call = pool.submit(endpoint.call, "GET", "/", timeout=timeout)
    pool.shutdown(wait=False)
    return call


def answer(connection, reply):
    with connection:
        connection.recv(65536)
        connection.sendall(reply)


def test_a_dropped_connection_is_tried_once_more(listener):
    call = start_call(listener)
    answer(listener.accept()[0], b"")
    answer(listener.accept()[0], REPLY)
    assert call.result(30) == {}

    call = start_call(listener)
    answer(listener.accept()[0], b"")
    answer(listener.accept()[0], REPLY[:-1])
    with pytest.raises(EndpointError, match="disconnected"):
        call.result(30)


def test_a_silent_server_is_given_up_on(listener):
    with pytest.raises(EndpointError, match=r"no answer in 0\.2 s") as raised:
        start_call(listener, timeout=0.2).result(30)
    assert raised.value.status is None


def write_certificate_for_localhost(file):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=localhost")
    now = datetime.datetime.now(datetime.UTC)
    day = datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    names = x509.SubjectAlternativeName([x509.DNSName("localhost")])
    certificate = builder.add_extension(names, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    file.write_bytes(private + certificate.public_bytes(pem))
    return file


def test_https_checks_the_certificate_against_the_host(listener, tmp_path, monkeypatch):
    certificate = write_certificate_for_localhost(tmp_path / "localhost.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)

    call = start_call(listener, "https://localhost")
    answer(tls.wrap_socket(listener.accept()[0], server_side=True), REPLY)
    assert call.result(30) == {}

    call = start_call(listener, "https://127.0.0.1")
    with pytest.raises(OSError):
        tls.wrap_socket(listener.accept()[0], server_side=True)
    with pytest.raises(EndpointError, match="CERTIFICATE_VERIFY_FAILED"):
        call.result(30)


def test_a_connection_is_kept_and_a_password_in_the_url_is_sent_but_never_shown(listener):
    url = f"http://ann:s%40same@127.0.0.1:{listener.getsockname()[1]}/base"
    endpoint = Endpoint(url, connecting(url, allow_remote=False))
    with ThreadPoolExecutor() as pool:
        first = pool.submit(endpoint.call, "GET", "/one")
        with listener.accept()[0] as connection:
            request = connection.recv(65536)
            connection.sendall(REPLY)
            assert first.result(30) == {}
            second = pool.submit(endpoint.call, "GET", "/two")
            assert connection.recv(65536).startswith(b"GET /base/two ")
            connection.sendall(b"HTTP/1.1 302 Found\r\nLocation: /\r\nContent-Length: 0\r\n\r\n")
            with pytest.raises(EndpointError, match=r"^http://127.0.0.1:\d+/base answered 302"):
                second.result(30)
    assert b"Authorization: Basic " + base64.b64encode(b"ann:s@same") in request
    endpoint.close()


def test_a_key_that_cannot_be_sent_is_not_quoted(listener):
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    endpoint = Endpoint(url, connecting(url, allow_remote=False), bearer("sesame\nstreet"))
    with pytest.raises(EndpointError, match="not valid HTTP") as raised:
        endpoint.call("GET", "/")
    assert "sesame" not in str(raised.value)
