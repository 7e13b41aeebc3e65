"""For `check`: whether the servers for control systems could start, and what they would allow."""

from errno import EADDRINUSE

from nirstream.config.plc import Modbus, OpcUa
from nirstream.config.schema import Config
from nirstream.config.setup import Setup
from nirstream.errors import InputError
from nirstream.pipeline.stored_line import plan_addresses
from nirstream.service.plc.clients import listen
from nirstream.service.plc.tag_map import tag_rows
from nirstream.service.web.client import is_running


def check_control_systems(setup: Setup) -> list[str]:
    """A sentence on each that is configured. Raises InputError for what would not work."""
    config, said = setup.config, []
    if config.modbus:
        _check_port("modbus", config.modbus, config)
        _check_room(setup)
        writers = ", ".join(map(str, config.modbus.write_from)) or "nobody"
        said.append(f"Modbus on {config.modbus.host}:{config.modbus.port}: {writers} may write")
    if config.opcua:
        _check_port("opcua", config.opcua, config)
        said.append(_describe_opcua(config.opcua, config))
    return said


def _check_port(section: str, settings: Modbus | OpcUa, config: Config) -> None:
    """A daemon that is running may hold the port itself."""
    try:
        listen(section, settings.host, settings.port).close()
    except InputError as error:
        taken = isinstance(error.__cause__, OSError) and error.__cause__.errno == EADDRINUSE
        if not (taken and is_running(config)):
            raise


def _check_room(setup: Setup) -> None:
    plan = plan_addresses(setup)
    for row in tag_rows(plan.addresses, plan.in_use):
        if row.modbus_address is None:
            raise InputError(f"modbus: no address is left for {row.line} {row.analyte}".strip())


def _describe_opcua(settings: OpcUa, config: Config) -> str:
    from nirstream.service.outputs.opcua.security import Logins, existing_identity

    Logins(settings)
    identity = existing_identity(settings, config.state_dir)
    readers = "anyone" if settings.allows_anonymous else ", ".join(settings.users)
    writers = ", ".join(name for name, user in settings.users.items() if user.write) or "nobody"
    encryption = "optional" if settings.allows_unencrypted else "required"
    return (
        f"OPC UA on {settings.host}:{settings.port}: {readers} may read, {writers} may write, and "
        f"encryption is {encryption}. Its certificate "
        + (f"has the thumbprint {identity.thumbprint}" if identity else "is made as it starts")
    )
