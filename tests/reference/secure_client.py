"""Asks for the status with grpcio, mutual TLS and a token. Usage: secure_client.py ADDRESS"""

import sys
from pathlib import Path

import grpc

files = [Path(name).read_bytes() for name in ("ca.pem", "client.key", "client.pem")]
for name in ("ann.token", "bob.token"):
    token = grpc.access_token_call_credentials(Path(name).read_text().strip())
    credentials = grpc.composite_channel_credentials(grpc.ssl_channel_credentials(*files), token)
    with grpc.secure_channel(sys.argv[1], credentials, [("grpc.enable_http_proxy", 0)]) as channel:
        call = channel.unary_unary("/tensorpen.v1.Admin/GetStatus").future(b"", timeout=60)
        print(name, call.code().name)
