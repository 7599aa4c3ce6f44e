"""A server and its sessions."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from google.protobuf.message import Message

from . import spec
from ._connection import Connection, File, open_channel
from .errors import warn
from .session import Session
from .v1 import admin_pb2, session_pb2


class Client:
    """A sonde server, from `connect`. Threads may share it, and a `with` block closes it."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def create(
        self,
        session_id: str,
        parameters: spec.Parameters,
        responses: spec.Responses,
        *,
        constraints: Sequence[Mapping[str, Any]] = (),
        pool: Any = None,
        strategy: str | Mapping[str, Any] | None = None,
        budget: int | None = None,
        seed: int | None = None,
    ) -> Session:
        """Creates the session, or loads it if it was created with the same spec, so a script can be run again.

        A parameter is (min, max), a range of integers, a list of labels or numbers, or a dict such as `continuous`
        returns. Responses are names, or a dict that gives "maximize", "minimize", None or a dict for each name.
        `pool` limits suggestions to the rows of a frame.
        """
        message = spec.build(
            parameters=parameters,
            responses=responses,
            constraints=constraints,
            strategy=strategy,
            budget=budget,
            seed=seed,
        )
        if pool is not None:
            spec.set_pool(message, pool, message.parameters)
        reply = self.call("CreateSession", session_pb2.CreateSessionRequest(session_id=session_id, spec=message))
        warn(reply.warnings, depth=1)
        return Session(self._connection, reply)

    def session(self, session_id: str) -> Session:
        """One that exists."""
        return Session(self._connection, self.call("GetSession", session_pb2.GetSessionRequest(session_id=session_id)))

    def sessions(self) -> list[Session]:
        request = session_pb2.ListSessionsRequest()
        sessions: list[Session] = []
        while True:
            page = self.call("ListSessions", request)
            sessions.extend(Session(self._connection, session) for session in page.sessions)
            request.page_token = page.next_page_token
            if not request.page_token:
                return sessions

    def import_session(self, path: File, session_id: str = "") -> Session:
        """Recreates a session from `Session.export`'s file, by default under the id that it had."""
        request = admin_pb2.ImportSessionRequest(session_id=session_id, data=Path(path).read_bytes())
        return Session(self._connection, self.call("ImportSession", request))

    def call(self, method: str, request: Message) -> Any:
        """Any RPC, with messages from `sonde.v1`, and with this client's retries and exceptions."""
        return self._connection.call(method, request)

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def connect(
    address: str | None = None,
    *,
    token: str | None = None,
    tls: bool = False,
    ca_file: File | None = None,
    cert_file: File | None = None,
    key_file: File | None = None,
    retry_for: float = 300,
    timeout: float = 3600,
) -> Client:
    """A client of the server at host:port. It connects on first use.

    The defaults come from SONDE_SERVER, else 127.0.0.1:50051, and from SONDE_TOKEN and SONDE_CA_FILE. A certificate
    implies `tls`, and so does a token for any host but loopback. While the server is down or overloaded, a call is
    repeated for `retry_for` seconds. One attempt may take `timeout` seconds.
    """
    address = address or os.environ.get("SONDE_SERVER") or "127.0.0.1:50051"
    token = os.environ.get("SONDE_TOKEN", "") if token is None else token
    if not all("!" <= character <= "~" for character in token):
        raise ValueError("the token must be printable ASCII without spaces")
    channel = open_channel(address, token, tls, (ca_file or os.environ.get("SONDE_CA_FILE"), key_file, cert_file))
    return Client(Connection(channel, token, retry_for, timeout))
