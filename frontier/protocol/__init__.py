"""The wire format. Importing this package needs neither grpcio nor protobuf; its modules do."""

import os

DEFAULT_PORT = 7071
SERVICE = "urlfrontier.URLFrontier"
MAX_MESSAGE_BYTES = 16 * 2**20

# gRPC reads these once, when it is imported.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # its own log repeats, less clearly, the errors that we report
os.environ.setdefault("GRPC_DNS_RESOLVER", "native")  # names mean what they mean to every other program
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")


def join_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host and not host.startswith("[") else f"{host}:{port}"
