import asyncio
import math

from asyncua import Client as OpcUaClient

from harness.models import plain_spectrum
from harness.plc import ModbusPlc, read_tags
from harness.programs import Daemon, free_port, wait_until


def test_a_plc_is_wired_before_the_first_model_and_answers_its_request(
    tmp_path, broker, client, model_path
):
    async def unit_on_opcua():
        async with OpcUaClient(f"opc.tcp://127.0.0.1:{opcua['port']}") as reader:
            properties = await reader.get_node("ns=2;s=belt/fat/value").get_properties()
            return [(await each.read_value()).DisplayName.Text for each in properties]

    modbus, opcua = {"port": free_port(), "write_from": ["127.0.0.1"]}, {"port": free_port()}
    lines = {"belt": {"collect": ["fat"]}}
    with Daemon(tmp_path, broker.port, lines, modbus=modbus, opcua=opcua) as daemon:
        plc = ModbusPlc(modbus["port"], read_tags(daemon.cli("tags").stdout))
        client.send("nirstream/belt/spectrum", {"values": plain_spectrum()})
        wait_until(lambda: plc.read("belt", "", "sample_request") == 3)
        assert math.isnan(plc.read("belt", "fat", "value"))
        assert (plc.read("belt", "fat", "usable"), asyncio.run(unit_on_opcua())) == (0, [])
        plc.write("belt", "take_sample", 17)
        assert plc.read("belt", "", "sample_request") == 0

        daemon.cli("model", "activate", model_path)
        client.send("nirstream/belt/spectrum", {"values": plain_spectrum(22)})
        wait_until(lambda: plc.read("belt", "fat", "value") == 22)
        assert plc.read("belt", "fat", "usable") == 1
        assert wait_until(lambda: asyncio.run(unit_on_opcua())) == ["%"]
    assert "Traceback" not in daemon.log
