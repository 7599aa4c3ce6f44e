"""Calls that are safe across a server's restart."""

import contextlib
import copy
import ipaddress
import logging
import math
import os
import random
import time
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import grpc
from google.protobuf import symbol_database

from .errors import from_grpc
from .v1 import service_pb2

_log = logging.getLogger("sonde")
_SERVICE = service_pb2.DESCRIPTOR.services_by_name["ExperimentDesignService"]
_FIRST_PAUSE = 0.05
_LONGEST_PAUSE = 1.0
_OPTIONS = [
    ("grpc.max_send_message_length", 256 << 20),
    ("grpc.max_receive_message_length", 256 << 20),
    # By default a channel waits up to two minutes before it looks for a server that has come back.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.use_local_subchannel_pool", 1),
    # A server that loses power closes no connection, so only a ping ends a call that waits for it.
    ("grpc.keepalive_time_ms", 60_000),
    ("grpc.http2.max_pings_without_data", 0),
]

File = str | os.PathLike[str]


def _is_loopback(address: str) -> bool:
    host = urlsplit(f"//{address}").hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def open_channel(address: str, token: str, tls: bool, files: tuple[File | None, ...]) -> grpc.Channel:
    """`files` are the certificate to trust, the client's key and the client's certificate."""
    if not address or "://" in address:
        raise ValueError(f"the server's address is {address!r}, but must be host:port")
    loopback = _is_loopback(address)
    options = [*_OPTIONS, ("grpc.enable_http_proxy", int(not loopback))]
    if not (tls or any(files) or (token and not loopback)):
        return grpc.insecure_channel(address, options)
    credentials = grpc.ssl_channel_credentials(*(Path(file).read_bytes() if file else None for file in files))
    return grpc.secure_channel(address, credentials, options)


class Connection:
    """Gives every write a request id, so that a retry applies it once. Thread-safe."""

    def __init__(self, channel: grpc.Channel, token: str, retry_for: float, timeout: float) -> None:
        self._channel = channel
        self._metadata = (("authorization", f"Bearer {token}"),) if token else None
        self._retry_for = retry_for
        self._timeout = timeout
        self._methods = {
            method.name: channel.unary_unary(
                f"/{_SERVICE.full_name}/{method.name}",
                request_serializer=lambda request: request.SerializeToString(),
                response_deserializer=symbol_database.Default().GetSymbol(method.output_type.full_name).FromString,
            )
            for method in _SERVICE.methods
        }

    def close(self) -> None:
        self._channel.close()

    def call(self, method: str, request: Any) -> Any:
        if getattr(request, "request_id", None) == "":
            request = copy.deepcopy(request)  # the caller may send its own again, as a new request
            request.request_id = os.urandom(16).hex()
        give_up = math.inf
        pause = _FIRST_PAUSE
        while True:
            try:
                return self._methods[method](request, timeout=self._timeout, metadata=self._metadata)
            except grpc.RpcError as failure:
                error = from_grpc(failure)
            give_up = min(give_up, time.monotonic() + self._retry_for)
            if error.retry_after is None or time.monotonic() + error.retry_after >= give_up:
                raise error
            if pause == _FIRST_PAUSE:
                _log.warning("sonde: %s. Trying again for up to %g s.", error, self._retry_for)
            # The jitter spreads a crowd, and leaves the application's own random numbers alone.
            time.sleep(max(pause, error.retry_after) * random.SystemRandom().uniform(1, 1.5))
            pause = min(2 * pause, _LONGEST_PAUSE)
            self._reconnect()

    def _reconnect(self) -> None:
        """A channel connects only while a call waits on it. Calls that fail at once would leave it down for 20 s."""
        with contextlib.suppress(grpc.RpcError):
            self._channel.unary_unary("/grpc.health.v1.Health/Check")(b"", timeout=_LONGEST_PAUSE, wait_for_ready=True)
