"""One daemon that serves Modbus and OPC UA, with a line for each test."""

import asyncio
import math
import random
import signal
import socket
import struct
import subprocess
import sys
import time
from contextlib import ExitStack, asynccontextmanager, suppress
from datetime import datetime

import pytest
from asyncua import Client as OpcUaClient
from asyncua import ua
from asyncua.crypto.security_policies import SecurityPolicyBasic256Sha256

from harness.client import Client
from harness.models import plain_model, plain_spectrum
from harness.plc import ModbusPlc, mbpoll, modbus_request, node_opcua, read_tags
from harness.programs import Daemon, Mosquitto, free_port, nirstream, wait_until
from nirstream.config.plc import OpcUa
from nirstream.formats.model_file import save_model
from nirstream.service.outputs.opcua.security import load_identity
from nirstream.service.plc.clients import MAX_CLIENTS

pytestmark = pytest.mark.xdist_group("plc")

USERS = {"plc": {"password": "right", "write": True}, "scada": {"password": "also right"}}
TRUSTED = {"model": "both.json", "analytes": {"fat": {"checked_by_lab": False}}}
PRODUCTS = {"products": {"beef": {"model": "both.json"}, "pork": {"model": "pork.json"}}}
LINES = {
    **dict.fromkeys(["same", "bad", "subscribed", "node", "flood", "stop", "gone"], TRUSTED),
    "silent": TRUSTED | {"no_spectra_s": 1},
    "written": PRODUCTS | {"changeover_s": 0},
    "login": PRODUCTS,
}


class Plant:
    def __init__(self, daemon, client, tags):
        self.daemon, self.client, self.tags = daemon, client, tags
        self.modbus = ModbusPlc(daemon.config["modbus"]["port"], tags)
        self.opcua_port = daemon.config["opcua"]["port"]

    def scan(self, line, value=20.0, **options):
        """Returns the result, as MQTT has it."""
        topic = f"nirstream/{line}/result"
        before = len(self.client.on(topic))
        spectrum = {"time": time.time() - 0.25, "values": plain_spectrum(value, **options)}
        self.client.send(f"nirstream/{line}/spectrum", spectrum)
        return wait_until(lambda: self.client.on(topic)[before:])[0]

    def node(self, *key):
        return self.tags[key]["opcua_node"]

    def unit(self, line):
        return int(self.tags[line, "", "health"]["modbus_unit"])

    def connect(self, port=None, source="127.0.0.1"):
        return socket.create_connection(("127.0.0.1", port or self.modbus.port), 20, (source, 0))

    def audit(self, line, by):
        rows = self.daemon.export("audit")
        return [row["outcome"] for row in rows if (row["line"], row["by"]) == (line, by)]

    @asynccontextmanager
    async def opcua(self, user=None, password=None, certificate_dir=None):
        client = OpcUaClient(f"opc.tcp://127.0.0.1:{self.opcua_port}", timeout=20)
        if user:
            client.set_user(user)
            client.set_password(password or USERS[user]["password"])
        if certificate_dir:
            client.application_uri = load_identity(OpcUa(), certificate_dir).uri
            own = certificate_dir / "opcua.pem"
            await client.set_security(SecurityPolicyBasic256Sha256, own, own)
        async with client:
            yield client

    def read(self, *nodes, **login):
        async def read():
            async with self.opcua(**login) as client:
                return await client.read_attributes([client.get_node(node) for node in nodes])

        return asyncio.run(read())

    def write(self, node, value, **login):
        """Returns the name of the status."""

        async def write():
            async with self.opcua(**login) as client:
                nodes = [client.get_node(node)]
                return await client.write_values(nodes, [value], raise_on_partial_error=False)

        return asyncio.run(write())[0].name


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plc")
    save_model(plain_model(names=("fat", "water")), folder / "both.json")
    save_model(plain_model(intercept=5), folder / "pork.json")
    modbus = {"port": free_port(), "write_from": ["127.0.0.1"]}
    opcua = {"port": free_port(), "users": USERS}
    with Mosquitto(folder) as broker, Client(broker.port, "nirstream/+/result") as client:
        daemon = Daemon(folder, broker.port, dict(LINES), modbus=modbus, opcua=opcua)
        tags = read_tags(daemon.cli("tags").stdout)  # before the first start
        with daemon:
            yield Plant(daemon, client, tags)
    assert "Traceback" not in daemon.log, daemon.log


def test_both_protocols_give_the_numbers_of_mqtt_and_none_before_the_first_result(plant):
    value, usable = plant.node("same", "fat", "value"), plant.node("same", "fat", "usable")
    assert plant.modbus.read("same", "fat", "usable") == 0
    assert math.isnan(plant.modbus.read("same", "fat", "value"))
    before = plant.read(value, usable)
    assert (before[0].StatusCode.name, before[1].Value.Value) == ("BadDeviceFailure", 0)

    result = plant.scan("same", 22.4)
    low, high = result["intervals"]["fat"]
    expected = {"value": result["values"]["fat"], "interval": (high - low) / 2, "usable": 1}
    expected |= {"smoothed": 22.4, "last_usable": 22.4, "health": 1}
    for table in (3, 4):
        read = {tag: plant.modbus.read("same", "fat", tag, table) for tag in expected}
        assert read == pytest.approx(expected)
    shown = plant.read(*(plant.node("same", "fat", tag) for tag in expected))
    assert [each.Value.Value for each in shown] == pytest.approx(list(expected.values()))
    assert {each.StatusCode.name for each in shown} == {"Good"}
    assert shown[0].SourceTimestamp == datetime.fromisoformat(result["time"])
    unit, health = plant.read(f"{value}/unit", "ns=2;s=same/DeviceHealth")
    assert unit.Value.Value.DisplayName.Text == "%"
    assert (result["health"], health.Value.Value) == ("maintenance_required", 4)


def test_neither_library_is_imported_unless_it_is_configured():
    script = (
        "import sys, nirstream.service.lifecycle, nirstream.service.checking; print(*sys.modules)"
    )
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"asyncua", "pymodbus", "aiohttp"} & set(imported) == {"aiohttp"}


def test_an_outlier_keeps_its_number_but_is_not_usable_and_the_last_usable_one_is_held(plant):
    plant.scan("bad", 21)
    plant.scan("bad", 30, outlier=True)
    tags = "value", "usable", "last_usable"
    assert [plant.modbus.read("bad", "fat", tag) for tag in tags] == [30, 0, 21]
    shown = plant.read(*(plant.node("bad", "fat", tag) for tag in tags))
    assert [(each.Value.Value, each.StatusCode.name) for each in shown] == [
        (30, "UncertainSensorNotAccurate"),
        (0, "Good"),
        (21, "UncertainLastUsableValue"),
    ]


def test_numbers_become_unusable_when_the_instrument_stops(plant):
    plant.scan("silent", 23)
    wait_until(lambda: plant.modbus.read("silent", "fat", "age_s") >= 1)
    wait_until(lambda: plant.modbus.read("silent", "fat", "usable") == 0, 1)
    assert math.isnan(plant.modbus.read("silent", "fat", "value"))
    assert plant.modbus.read("silent", "fat", "last_usable") == 23
    assert plant.read(plant.node("silent", "fat", "value"))[0].StatusCode.is_bad()
    wait_until(lambda: plant.modbus.read("silent", "", "alarms") == 1 << 5)


def test_a_subscriber_learns_each_change_of_status_even_within_its_deadband(plant):
    async def watch():
        statuses = asyncio.Queue()

        class Handler:
            def datachange_notification(self, _node, _value, data):
                statuses.put_nowait(data.monitored_item.Value.StatusCode.name)

        async with plant.opcua() as client, asyncio.timeout(20):
            subscription = await client.create_subscription(0, Handler())
            node = client.get_node(plant.node("subscribed", "fat", "value"))
            await subscription.deadband_monitor(node, 5)
            seen = [await statuses.get()]
            for outlier in (False, True):
                await asyncio.to_thread(plant.scan, "subscribed", outlier=outlier)
                seen.append(await statuses.get())
            plant.client.send("nirstream/subscribed/state", {"belt": "empty"})
            return [*seen, await statuses.get()]

    assert asyncio.run(watch()) == [
        "BadDeviceFailure",
        "Good",
        "UncertainSensorNotAccurate",
        "BadOutOfService",
    ]


def test_modbus_writes_become_audited_commands_once_however_often_they_are_repeated(plant):
    for _ in range(2):
        mbpoll(plant.modbus.port, plant.unit("written"), 9000, values=[2, 0, 0, 4711, 1, 0])
    assert plant.scan("written", 20)["values"] == {"fat": 25}
    assert plant.modbus.read("written", "", "product") == 2
    assert plant.modbus.read("written", "", "product_name") == "pork"
    assert plant.modbus.read("written", "water", "usable") == 0
    assert plant.modbus.read("written", "", "batch") == "65536"
    plant.modbus.write("written", "set_batch", 0)
    plant.modbus.write("written", "set_product_name", "beef")
    assert plant.scan("written", 20)["values"] == {"fat": 20, "water": 20}
    plant.modbus.write("written", "set_belt", 0)
    assert plant.modbus.read("written", "fat", "usable") == 0
    plant.modbus.write("written", "set_product", 77)
    plant.modbus.write("written", "set_belt", 1)
    assert plant.scan("written")["status"] == "rejected"
    assert [text[:24] for text in plant.audit("written", "Modbus client 127.0.0.1")] == [
        "Now the product is 'pork",
        "Sample '4711' was taken ",
        "Now there is no batch",
        "Now the product is 'beef",
        "Now the belt is empty",
        "Now the product is 'code",
        "Now the belt is loaded",
    ]


def test_a_plc_says_when_a_standard_is_being_scanned(plant):
    plant.modbus.write("written", "set_standard", 2)
    assert plant.scan("written")["standard"] == "2"
    assert plant.modbus.read("written", "", "state") == 5
    assert plant.modbus.read("written", "fat", "usable") == 0
    plant.modbus.write("written", "set_standard", 0)
    assert "standard" not in plant.scan("written")


def test_modbus_refuses_other_clients_other_registers_and_bad_values(plant):
    unit = plant.unit("same")
    with plant.connect(source="127.0.0.2") as stranger:
        stranger.sendall(modbus_request(unit, 6, 9001, 1))
        assert stranger.recv(99)[7:] == b"\x86\x01"
    for address, options, values, complaint in (
        (12, [], [1], "Illegal data address"),
        (9002, [], [1], "Illegal data address"),  # half of a number
        (9001, [], [2], "Illegal data value"),
        (9007, [], [0xFFFF, 0xFFFF], "Illegal data value"),
        (0, ["-t", 0], [1], "Illegal function"),
        (60000, [], [], "Illegal data address"),
    ):
        with pytest.raises(OSError, match=complaint):
            mbpoll(plant.modbus.port, unit, address, *options, values=values)
    with pytest.raises(OSError, match="Gateway path unavailable"):
        mbpoll(plant.modbus.port, 99, 0)
    assert plant.modbus.read("same", "", "state") == 1


def test_only_a_login_that_may_write_can_and_only_to_the_tags_for_it(plant, tmp_path):
    switch = plant.node("login", "", "set_maintenance")
    assert plant.write(switch, True) == "BadUserAccessDenied"
    assert plant.write(switch, True, user="scada") == "BadUserAccessDenied"
    for user in ("plc", "admin"):
        with pytest.raises(ua.uaerrors.BadUserAccessDenied):
            plant.write(switch, True, user=user, password="wrong")
    assert plant.write(plant.node("login", "fat", "value"), 1.0, user="plc") == "BadNotWritable"
    assert plant.write(switch, "on", user="plc") == "BadTypeMismatch"
    assert plant.write(switch, 2, user="plc") == "BadOutOfRange"
    assert plant.modbus.read("login", "", "state") == 1

    assert plant.write(switch, True, user="plc", certificate_dir=tmp_path) == "Good"
    plant.modbus.write("login", "set_maintenance", 0)  # each switches off only its own
    assert plant.modbus.read("login", "", "state") == 4
    assert plant.audit("login", "OPC UA user plc") == ["Now maintenance is on"]


def test_a_session_cannot_be_found_by_counting(plant):
    async def token():
        async with plant.opcua() as client:
            return client.uaclient.protocol.authentication_token.Identifier

    first, second = asyncio.run(token()), asyncio.run(token())
    assert len(first) == len(second) == 32
    assert first != second


def test_node_opcua_reads_the_same_numbers_and_writes_only_with_its_login(plant, tmp_path):
    read = [plant.node("node", "fat", "value"), plant.node("node", "fat", "usable")]
    write = [[plant.node("node", "", "set_belt"), "UInt16", 0]]
    result = plant.scan("node", 22.4)
    seen = node_opcua(tmp_path, plant.opcua_port, write=write, read=read)
    assert seen["written"] == ["BadUserAccessDenied"]
    (value, status, stamp), (usable, _, _) = seen["read"]
    assert (value, status, usable) == (pytest.approx(result["values"]["fat"]), "Good", 1)
    assert stamp[:22] == result["time"][:22]

    login = {"login": ["plc", "right"], "encrypted": True}
    seen = node_opcua(tmp_path, plant.opcua_port, write=write, read=read, **login)
    assert seen["written"] == ["Good"]
    assert [each[:2] for each in seen["read"]] == [[None, "BadOutOfService"], [0, "Good"]]
    read = [plant.node("silent", "fat", "value"), plant.node("silent", "fat", "usable")]
    seen = node_opcua(tmp_path, plant.opcua_port, read=read)
    assert [each[:2] for each in seen["read"]] == [[None, "BadDeviceFailure"], [0, "Good"]]


def test_idle_garbled_and_flooding_clients_stop_neither_the_results_nor_a_plc(plant):
    unit, rng = plant.unit("flood"), random.Random(0)
    with ExitStack() as stack:
        plc = stack.enter_context(plant.connect())

        def ask(request):
            plc.sendall(request)
            return plc.recv(999)

        for _ in range(100):  # any body at all is answered
            body = bytes([unit, rng.choice([3, 4, 8, 23, 200])]) + rng.randbytes(rng.randrange(14))
            assert ask(struct.pack(">HHH", 7, 0, len(body)) + body)[:2] == b"\0\7"
        for port in (plant.modbus.port, plant.opcua_port):
            for _ in range(MAX_CLIENTS + 5):
                stack.enter_context(plant.connect(port))
            with suppress(OSError):
                stack.enter_context(plant.connect(port)).sendall(rng.randbytes(200_000))
        flooder = stack.enter_context(plant.connect())
        flooder.sendall(modbus_request(unit, 3, 0, 125) * 5000)  # and it never reads
        for value in (21, 22, 23):
            plant.scan("flood", value)
            registers = ask(modbus_request(unit, 3, 10, 15))[9:]
            assert struct.unpack(">fH18xfH", registers) == (value, 1, value, 1)
        assert plant.read(plant.node("flood", "fat", "value"))[0].Value.Value == 23
    with pytest.raises(ua.uaerrors.BadTooManyOperations):
        plant.read(*[plant.node("flood", "fat", "value")] * 501)


def test_a_line_that_goes_is_unusable_and_one_that_comes_has_addresses_of_its_own(plant):
    plant.scan("gone")
    plant.daemon.config["lines"] = {"added": PRODUCTS} | {
        name: line for name, line in LINES.items() if name != "gone"
    }
    plant.daemon.write_config()
    tags = read_tags(plant.daemon.cli("tags").stdout)  # before the reload
    assert {key: row for key, row in tags.items() if key[0] != "added"}.items() < plant.tags.items()
    plant.tags |= tags
    assert plant.unit("added") == len(LINES) + 1
    plant.daemon.process.send_signal(signal.SIGHUP)
    wait_until(lambda: plant.modbus.read("gone", "fat", "usable") == 0)
    assert plant.read(plant.node("gone", "fat", "value"))[0].StatusCode.is_bad()
    plant.modbus.write("added", "set_product", 1)
    wait_until(plant.daemon.ready)
    plant.scan("added", 27)
    assert plant.modbus.read("added", "water", "value") == 27
    wait_until(lambda: plant.read(plant.node("added", "water", "value"))[0].Value.Value == 27)


def test_check_passes_beside_the_daemon_and_finds_a_port_that_another_program_has(plant, tmp_path):
    said = plant.daemon.cli("check").stdout
    assert f"Modbus on 127.0.0.1:{plant.modbus.port}" in said
    assert said.split("thumbprint ")[1][:40] in plant.daemon.log
    (tmp_path / "other.yaml").write_text(
        f"http: {{port: {free_port()}}}\nmodbus: {{port: {plant.modbus.port}}}\n"
        f"lines: {{belt: {{model: {plant.daemon.folder}/both.json}}}}"
    )
    done = nirstream("check", "-c", tmp_path / "other.yaml", check=False)
    assert "modbus: cannot listen" in done.stderr


def test_a_stop_is_seen_before_the_port_closes_and_a_restart_takes_no_sample_again(plant):
    plant.scan("stop")
    plant.modbus.write("stop", "take_sample", 17)
    with plant.connect() as plc:

        def usable():
            plc.sendall(modbus_request(plant.unit("stop"), 3, 12, 1))
            return struct.unpack(">H", plc.recv(99)[9:])[0]

        assert usable()
        plant.daemon.config["opcua"] |= {"anonymous": False, "unencrypted": False}
        plant.daemon.config["modbus"]["word_order"] = "low_first"
        plant.daemon.write_config()
        plant.daemon.process.terminate()
        wait_until(lambda: not usable())
        assert plant.daemon.process.wait(20) == 0
    plant.daemon.start()
    mbpoll(plant.modbus.port, plant.unit("stop"), 9002, "-t", "4:int", values=[17])
    assert len(plant.audit("stop", "Modbus client 127.0.0.1")) == 1
    plant.scan("same", 22.4)
    assert mbpoll(plant.modbus.port, plant.unit("same"), 10, "-t", "4:float") == ["22.4"]

    own = plant.daemon.folder / "client"
    own.mkdir()
    node = plant.node("stop", "fat", "usable")
    assert plant.read(node, user="scada", certificate_dir=own)[0].Value.Value == 0
    for login in ({"user": "scada"}, {"certificate_dir": own}):
        with pytest.raises(ua.UaError):
            plant.read(node, **login)
