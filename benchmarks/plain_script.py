"""The baseline: what an engineer would write in an afternoon. It stores and watches nothing.

    python -m benchmarks.plain_script PORT CHANNELS ANALYTES [DATABASE]

With a database it also commits each result, synced, before it publishes.
"""

import asyncio
import json
import socket
import sqlite3
import sys

import aiomqtt
import numpy as np
from scipy.signal import savgol_filter
from sklearn.linear_model import ElasticNet


def pretreat(spectra):
    snv = (spectra - spectra.mean(axis=1, keepdims=True)) / spectra.std(axis=1, keepdims=True)
    return savgol_filter(snv, 15, 2, deriv=1)


def fitted_net(channels, analytes):
    """Its coefficients do not change what a prediction costs."""
    rng = np.random.default_rng(0)
    return ElasticNet().fit(rng.normal(size=(20, channels)), rng.normal(size=(20, analytes)))


async def main(port, channels, analytes, database=None):
    net = fitted_net(int(channels), int(analytes))
    if db := database and sqlite3.connect(database, isolation_level=None):
        db.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE r (p)")
    no_delay = [(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)]
    async with aiomqtt.Client("127.0.0.1", int(port), socket_options=no_delay) as client:
        await client.subscribe("nirstream/+/spectrum", qos=1)
        print("ready", flush=True)
        async for message in client.messages:
            spectrum = json.loads(message.payload)
            values = net.predict(pretreat(np.array([spectrum["values"]])))
            result = json.dumps({"id": spectrum["id"], "values": values.ravel().tolist()})
            if db:
                db.execute("INSERT INTO r VALUES (?)", (result,))
            await client.publish(message.topic.value.replace("spectrum", "result"), result, qos=1)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
