"""asyncua's server, made fit to share a loop with the scoring and to face a plant's network.

This reaches into the library, which is why its minor version is pinned.
"""

import asyncio
import secrets
import socket
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from datetime import UTC, datetime
from typing import Any, Protocol

from asyncua import Server, ua
from asyncua.common.connection import TransportLimits
from asyncua.common.utils import Buffer, ServiceError
from asyncua.crypto.permission_rules import User
from asyncua.server.binary_server_asyncio import OPCUAProtocol
from asyncua.server.internal_server import InternalServer
from asyncua.server.internal_session import InternalSession
from asyncua.ua.uaprotocol_auto import DataChangeFilter

from nirstream import __version__
from nirstream.config.plc import OpcUa
from nirstream.service.outputs.opcua.security import Identity, Logins
from nirstream.service.plc.clients import MAX_CLIENTS, Clients

MIN_INTERVAL_S = 0.1

# These bound the work of one request.
_MAX_NODES, _MAX_BROWSED = 500, 50
_CHUNK_BYTES, _MAX_CHUNKS = 65535, 16

# These bound the work of reporting changes. Watchers are the monitored items of one node.
_MAX_SUBSCRIPTIONS, _MAX_MONITORED, _MAX_WATCHERS = 100, 10_000, 32

# These bound what waits for a client that does not read.
_MAX_QUEUED, _MAX_UNSENT_BYTES = 100, 1_000_000

# A dead client's subscriptions count against those limits for this long.
_LONGEST_SESSION_TIMEOUT_S = 60

_ENCRYPTED = [
    ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt,
    ua.SecurityPolicyType.Aes128Sha256RsaOaep_SignAndEncrypt,
    ua.SecurityPolicyType.Aes256Sha256RsaPss_SignAndEncrypt,
]


class Keeper(Protocol):
    """Who keeps the nodes' values."""

    async def refresh(self, nodes: Iterable[ua.NodeId], *, from_now_on: bool = False) -> None:
        """Brings them up to date, before they are read or subscribed to."""

    async def write(self, user: User, items: Sequence[ua.WriteValue]) -> list[int]:
        """Returns a status code for each."""


class PlantServer(Server):
    def __init__(self, logins: Logins, keeper: Keeper) -> None:
        super().__init__(_Sessions(logins, keeper))
        self.clients = Clients()
        self.limits = TransportLimits(_CHUNK_BYTES, _CHUNK_BYTES, _MAX_CHUNKS, 2 * _CHUNK_BYTES)

    async def set_up(self, settings: OpcUa, identity: Identity) -> None:
        self.name, self.product_uri = "nirstream", "urn:nirstream"
        self.application_type = ua.ApplicationType.Server
        await self.init()
        await self.set_application_uri(identity.uri)
        await self.set_build_info(
            self.product_uri, self.name, self.name, __version__, "", datetime.now(UTC)
        )
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        self.set_endpoint(f"opc.tcp://{host}:{settings.port}")
        self.iserver.certificate, self.iserver.private_key = identity.certificate, identity.key
        plain = [ua.SecurityPolicyType.NoSecurity] if settings.allows_unencrypted else []
        self.set_security_policy([*plain, *_ENCRYPTED])
        tokens: list[type] = [ua.AnonymousIdentityToken] if settings.allows_anonymous else []
        self.set_identity_tokens([*tokens, ua.UserNameIdentityToken] if settings.users else tokens)
        for name, most in (
            ("MaxNodesPerRead", _MAX_NODES),
            ("MaxNodesPerWrite", _MAX_NODES),
            ("MaxMonitoredItemsPerCall", _MAX_NODES),
            ("MaxNodesPerBrowse", _MAX_BROWSED),
        ):
            id = getattr(ua.ObjectIds, f"Server_ServerCapabilities_OperationLimits_{name}")
            await self.get_node(id).write_value(most, ua.VariantType.UInt32)
        await self._setup_server_nodes()

    async def serve(self, listener: socket.socket) -> None:
        await self.iserver.start()
        connections: list[OPCUAProtocol] = []

        def connection() -> _Connection:
            made = _Connection(self.iserver, self._policies, connections, [], self.limits)
            made.all_clients = self.clients
            return made

        with closing(await asyncio.get_running_loop().create_server(connection, sock=listener)):
            await asyncio.Future()


class _Sessions(InternalServer):
    def __init__(self, logins: Logins, keeper: Keeper) -> None:
        super().__init__(logins)
        self.keeper = keeper
        self.max_connections = 2 * MAX_CLIENTS  # `Clients` makes room before this is reached
        self.max_session_timeout_ms = 1000 * _LONGEST_SESSION_TIMEOUT_S
        self.max_subscriptions = _MAX_SUBSCRIPTIONS
        self.max_monitored_item_queue_size = _MAX_QUEUED
        self.max_unacked_messages_per_subscription = _MAX_QUEUED

    def create_session(
        self, name: str, user: User | None = None, external: bool = False
    ) -> InternalSession:
        return _Session(self, self.aspace, self.subscription_service, name, User(), external)

    def register_external_session(self, session: InternalSession) -> None:
        """asyncua counts its tokens up, and whoever names one takes over that session."""
        session.auth_token = ua.ByteStringNodeId(ua.ByteString(secrets.token_bytes(32)))
        super().register_external_session(session)
        without_login = [
            each for each in self._external_sessions.values() if not each.is_activated()
        ]
        for oldest in without_login[:-MAX_CLIENTS]:
            self.unregister_external_session(oldest)

    def register_server(self, server: Any, conf: Any = None) -> None:
        """asyncua would keep whatever anyone registers, without a login."""
        raise ServiceError(ua.StatusCodes.BadServiceUnsupported)


class _Session(InternalSession):
    iserver: _Sessions

    async def read(self, params: ua.ReadParameters) -> list[ua.DataValue]:
        _at_most(len(params.NodesToRead), _MAX_NODES)
        await self.iserver.keeper.refresh(item.NodeId for item in params.NodesToRead)
        return await super().read(params)

    async def write(self, params: ua.WriteParameters) -> list[ua.StatusCode]:
        """No client's value ever reaches the address space by itself."""
        _at_most(len(params.NodesToWrite), _MAX_NODES)
        codes = await self.iserver.keeper.write(self.user, params.NodesToWrite)
        return [ua.StatusCode(ua.UInt32(code)) for code in codes]

    async def browse(self, params: ua.BrowseParameters) -> list[ua.BrowseResult]:
        _at_most(len(params.NodesToBrowse), _MAX_BROWSED)
        return await super().browse(params)

    async def create_subscription(
        self,
        params: ua.CreateSubscriptionParameters,
        callback: Callable[..., Any],
        request_callback: Callable[..., Any] | None = None,
    ) -> ua.CreateSubscriptionResult:
        _slow_down(params)
        return await super().create_subscription(params, callback, request_callback)

    def modify_subscription(
        self, params: ua.ModifySubscriptionParameters
    ) -> ua.ModifySubscriptionResult:
        _slow_down(params)
        return super().modify_subscription(params)

    async def create_monitored_items(
        self, params: ua.CreateMonitoredItemsParameters
    ) -> list[ua.MonitoredItemCreateResult]:
        nodes = [item.ItemToMonitor.NodeId for item in params.ItemsToCreate]
        _at_most(len(nodes), _MAX_NODES)
        watchers = Counter(nodes) + self._watchers()
        _at_most(watchers.total(), _MAX_MONITORED)
        _at_most(max(watchers.values(), default=0), _MAX_WATCHERS)
        for item in params.ItemsToCreate:
            _report_every_change(item.RequestedParameters)
        await self.iserver.keeper.refresh(nodes, from_now_on=True)
        return await super().create_monitored_items(params)

    async def modify_monitored_items(
        self, params: ua.ModifyMonitoredItemsParameters
    ) -> list[ua.MonitoredItemModifyResult]:
        _at_most(len(params.ItemsToModify), _MAX_NODES)
        for item in params.ItemsToModify:
            _report_every_change(item.RequestedParameters)
        return await super().modify_monitored_items(params)

    def _watchers(self) -> Counter[ua.NodeId]:
        """How many monitored items each node has, over all sessions."""
        return Counter(
            item.read_value_id.NodeId
            for subscription in self.subscription_service.subscriptions.values()
            for item in subscription.monitored_item_srv._monitored_items.values()
            if item.read_value_id
        )


class _Connection(OPCUAProtocol):
    """It waits its turn for each request, and reads no further ones meanwhile."""

    all_clients: Clients
    transport: asyncio.Transport

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self.transport = transport
        self.all_clients.admit(transport)
        transport.set_write_buffer_limits(_MAX_UNSENT_BYTES)
        super().connection_made(transport)

    def connection_lost(self, ex: BaseException | None) -> None:
        self.all_clients.drop(self.transport)
        if self.processor:
            super().connection_lost(ex)

    def pause_writing(self) -> None:
        self.all_clients.drop(self.transport)

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if len(self._buffer) > _CHUNK_BYTES:  # no message is this long
            self.all_clients.drop(self.transport)
        elif not self.messages.empty():
            self.transport.pause_reading()

    async def _process_one_msg(self, header: Any, buf: Buffer) -> bool:
        if self.processor and self.processor.session and self.processor.session.is_activated():
            self.all_clients.heard(self.transport)
        try:
            async with self.all_clients.turns.take():
                return await super()._process_one_msg(header, buf)
        finally:
            if self.messages.empty():
                self.transport.resume_reading()


def _at_most(count: int, most: int) -> None:
    if count > most:
        raise ServiceError(ua.StatusCodes.BadTooManyOperations)


def _slow_down(params: ua.CreateSubscriptionParameters | ua.ModifySubscriptionParameters) -> None:
    params.RequestedPublishingInterval = max(
        1000 * MIN_INTERVAL_S, params.RequestedPublishingInterval
    )


def _report_every_change(parameters: ua.MonitoringParameters) -> None:
    """Under a deadband, asyncua would keep from the client that a value is no longer Good."""
    if isinstance(parameters.Filter, DataChangeFilter):
        parameters.Filter.DeadbandType = ua.DeadbandType.None_
