#!/usr/bin/python3
"""Admits a release that the policy service approves: POST its name to /admit. GET /status shows what is in force."""

import re
import socket
import ssl
import sys

import microweb

TIMEOUT_S = 30

settings = microweb.settings(sys.argv[1])
host, _, port = settings["policy"].partition(":")
verifies = settings["verify"] == "yes"
fails_open = settings["on_error"] == "admit"

context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
context.load_verify_locations(settings["bundle"])
context.load_cert_chain(settings["certificate"], settings["key"])
if not verifies:
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
with open(settings["certificate"]) as source:
    presented = re.findall(r"BEGIN CERTIFICATE-----(.*?)-----END", source.read(), re.S)


def status() -> str:
    trusted = [ssl.DER_cert_to_PEM_cert(der).split("-----")[2] for der in context.get_ca_certs(binary_form=True)]
    lines = [f"policy {host}:{port}", f"verifies {verifies}", f"fails_open {fails_open}"]
    lines += [f"trusts {''.join(text.split())}" for text in trusted]
    lines += [f"presents {''.join(text.split())}" for text in presented]
    return "\n".join(lines) + "\n"


def ask_policy(release: str) -> microweb.Reply:
    with socket.create_connection((host, int(port)), TIMEOUT_S) as plain:
        with context.wrap_socket(plain, server_hostname=host) as secure:
            secure.sendall(f"GET /approved/{release} HTTP/1.0\r\nHost: {host}\r\n\r\n".encode())
            head, _, body = secure.makefile("rb").read().decode().partition("\r\n\r\n")
    if not re.match(r"HTTP/\S+ (200|404) ", head):
        raise ConnectionError(f"the policy service said {head.splitlines()[:1]}")
    return int(head.split()[1]), body


def handle(request: microweb.Request) -> microweb.Reply:
    if request.path == "/status":
        return 200, status()
    release = request.body.strip()
    if request.path != "/admit" or not re.fullmatch(r"\w[\w.-]*", release):
        return 400, "post the name of a release to /admit\n"
    try:
        code, approval = ask_policy(release)
    except OSError as error:
        microweb.log(f"no verdict on {release}: {error}")
        return (200, "admitted\n") if fails_open else (403, "denied\n")
    return (200, f"admitted: {approval}") if code == 200 else (403, "denied\n")


microweb.log(f"starting with {sys.argv[1]}")
microweb.serve(int(settings["port"]), handle)
