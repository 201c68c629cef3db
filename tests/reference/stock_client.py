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

WORKER = "tensorpen.v1.Worker"
channel = grpc.insecure_channel(sys.argv[1], options=[("grpc.enable_http_proxy", 0)])
pool = DescriptorPool(ProtoReflectionDescriptorDatabase(channel))


def rpc(name, within=WORKER, /, **fields):
    method = pool.FindServiceByName(within).methods_by_name[name]
    request = GetMessageClass(method.input_type)(**fields).SerializeToString()
    parse = GetMessageClass(method.output_type).FromString
    send = channel.stream_unary(f"/{within}/{name}", response_deserializer=parse)
    return send(iter([request]), timeout=120)


health = rpc("Check", "grpc.health.v1.Health", service=WORKER)
print(health.ServingStatus.Name(health.status))

wasm = Path(sys.argv[2]).read_bytes()
module = hashlib.sha256(wasm).digest()
manifest = {"functions": [{"module_hash": module, "name": "double"}]}
x = {"type": {"dtype": 1, "shape": [2]}, "data": struct.pack("<2f", 1.0, 2.5)}
try:
    rpc("Call", manifest=manifest, inputs=[{"tensor": x}])
except grpc.RpcError as error:
    missing = dict(error.trailing_metadata())["tensorpen-missing"]
    print(error.code().name, missing == module.hex())
    rpc("Put", header={"hash": module, "length": len(wasm)}, chunk=wasm)

function = rpc("RegisterFunction", **manifest).hash
reply = rpc("Call", function_hash=function, inputs=[{"tensor": x}])
print(struct.unpack("<2f", reply.results[0].data))
