"""Calls `double` on a worker with grpcio alone. Usage: stock_client.py ADDRESS MODULE"""

import hashlib
import struct
import sys
from pathlib import Path

import grpc
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message_factory import GetMessageClass
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

channel = grpc.insecure_channel(sys.argv[1], options=[("grpc.enable_http_proxy", 0)])
pool = DescriptorPool(ProtoReflectionDescriptorDatabase(channel))


def call(service, name, /, **fields):
    method = pool.FindServiceByName(service).methods_by_name[name]
    sides = (method.client_streaming, method.server_streaming)
    stub = getattr(channel, "_".join("stream" if side else "unary" for side in sides))
    request = GetMessageClass(method.input_type)(**fields).SerializeToString()
    parse = GetMessageClass(method.output_type).FromString
    send = stub(f"/{service}/{name}", response_deserializer=parse)
    reply = send(iter([request]) if method.client_streaming else request, timeout=120)
    return list(reply) if method.server_streaming else reply


WORKER = "tensorpen.v1.Worker"
health = call("grpc.health.v1.Health", "Check", service=WORKER)
print(health.ServingStatus.Name(health.status))

wasm = Path(sys.argv[2]).read_bytes()
digest = hashlib.sha256(wasm).digest()
context = {"id": 7, "incarnation": call(WORKER, "CreateContext", id=7).incarnation}
header = {"context": context, "hash": digest, "length": len(wasm)}
call(WORKER, "RegisterModule", header=header, chunk=wasm)
tensor = {"type": {"dtype": 1, "shape": [2]}, "data": struct.pack("<2f", 1.0, 2.5)}
items = [
    {"instantiate": {"function_id": 1, "module_hash": digest, "name": "double"}},
    {"store": {"handle": {"op_id": 1}, "tensor": tensor}},
    {"run": {"op_id": 2, "function_id": 1, "arguments": [{"handle": {"op_id": 1}}]}},
]
[response] = call(WORKER, "Enqueue", context=context, items=items)
print(struct.unpack("<2f", response.replies[0].results[0].data))
call(WORKER, "CloseContext", **context)
