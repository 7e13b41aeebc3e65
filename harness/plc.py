"""Control systems that share no code with the daemon: Debian's mbpoll, and npm's OPC UA client."""

import csv
import io
import json
import os
import re
import struct
import subprocess
from pathlib import Path

import pytest

from harness.programs import need


def read_tags(text):
    """The rows that `nirstream tags` printed, by line, analyte and tag."""
    return {(r["line"], r["analyte"], r["tag"]): r for r in csv.DictReader(io.StringIO(text))}


def mbpoll(port, unit, address, *options, values=()):
    """Returns what it read, as text, or raises OSError with its complaint."""
    command = [need("mbpoll", "mbpoll"), "-1", "-0", "-p", port, "-a", unit, "-r", address]
    command += [*options, "127.0.0.1", *values]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        raise OSError(done.stderr)
    return re.findall(r"^\[\d+\]:\s+(\S+)", done.stdout, re.M)


class ModbusPlc:
    """It knows nothing but the printed tags."""

    def __init__(self, port, tags):
        self.port, self.tags = port, tags

    def read(self, line, analyte, tag, table=4):
        """mbpoll's table 4 is function 3, and its table 3 is function 4."""
        row = self.tags[line, analyte, tag]
        where = self.port, row["modbus_unit"], row["modbus_address"]
        if row["type"] == "string32":
            words = mbpoll(*where, "-c", 16, "-t", f"{table}:hex")
            return bytes.fromhex("".join(word[2:] for word in words)).rstrip(b"\0").decode()
        kind = {"float32": ":float", "uint32": ":int", "uint16": ""}[row["type"]]
        return float(mbpoll(*where, "-B", "-t", f"{table}{kind}")[0])

    def write(self, line, tag, value):
        row = self.tags[line, "", tag]
        where = self.port, row["modbus_unit"], row["modbus_address"]
        if row["type"] == "string32":
            mbpoll(*where, values=struct.unpack(">16H", value.encode().ljust(32, b"\0")))
        else:
            mbpoll(*where, "-B", "-t", "4:int" if row["type"] == "uint32" else "4", values=[value])


def modbus_request(unit, function, *fields, transaction=1):
    body = struct.pack(f">BB{len(fields)}H", unit, function, *fields)
    return struct.pack(">HHH", transaction, 0, len(body)) + body


def node_opcua(folder, port, **job):
    """Runs opcua_client.js, if NIRSTREAM_NODE_MODULES names a folder with node-opcua-client."""
    if not (modules := os.environ.get("NIRSTREAM_NODE_MODULES")):
        pytest.skip("NIRSTREAM_NODE_MODULES is not set")
    script = Path(__file__).with_name("opcua_client.js")
    done = subprocess.run(
        [need("node", "nodejs"), script, json.dumps({"port": port, **job})],
        env=os.environ | {"NODE_PATH": modules, "HOME": str(folder)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout.splitlines()[-1])
