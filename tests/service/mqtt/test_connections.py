"""The subscriber and the publisher by themselves, against Mosquitto."""

import asyncio
import json
from contextlib import asynccontextmanager, closing

import pytest

from harness.client import Client
from harness.programs import Mosquitto
from harness.rig import Rig
from nirstream.config.schema import LineConfig, Mqtt
from nirstream.service.mqtt.broker import Broker
from nirstream.service.mqtt.publisher import Publisher
from nirstream.service.mqtt.subscriber import Subscriber
from nirstream.store.outbox import outgoing
from nirstream.store.sessions import Session


@pytest.fixture(scope="module")
def mosquitto(tmp_path_factory):
    with Mosquitto(tmp_path_factory.mktemp("broker"), "max_packet_size 2000") as broker:
        yield broker


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


@asynccontextmanager
async def running(part):
    task = asyncio.create_task(part.run())
    try:
        await until(lambda: not part.problem)
        yield part
    finally:
        task.cancel()
        await asyncio.wait([task])


def subscriber(port, name, session):
    new = Subscriber(name, "test", Broker(Mqtt(port=port)), session, print, print, lambda: False)
    new.configure(LineConfig(model="x"), 1_000_000)
    return new


async def taken(subscriber, count, *, acknowledge):
    messages = []

    def enough():
        delivery = subscriber.take()
        messages.extend(message for message in delivery.messages if message.kind != "resumed")
        if acknowledge:
            delivery.acknowledge()
        return len(messages) >= count

    await until(enough)
    return [(message.kind, message.payload, message.repeated) for message in messages]


def test_what_was_taken_but_not_acknowledged_comes_again(mosquitto):
    async def story(client):
        async with running(subscriber(mosquitto.port, "again", Session("again"))) as first:
            client.send("nirstream/again/spectrum", b"1")
            assert await taken(first, 1, acknowledge=True) == [("spectrum", b"1", False)]
            client.send("nirstream/again/lab", b"2")
            await taken(first, 1, acknowledge=False)
        async with running(subscriber(mosquitto.port, "again", first.session)) as second:
            assert await taken(second, 1, acknowledge=True) == [("lab", b"2", True)]

    with Client(mosquitto.port) as client:
        asyncio.run(story(client))


def test_a_session_that_the_broker_does_not_have_is_reported_as_lost(mosquitto):
    async def story():
        known = Session("lost", f"test@127.0.0.1:{mosquitto.port}")
        async with running(subscriber(mosquitto.port, "lost", known)) as lost:
            assert await taken(lost, 1, acknowledge=True) == [("session_lost", b"", False)]

    asyncio.run(story())


def test_results_leave_the_outbox_once_acknowledged_and_an_oversized_one_holds_up_no_other_topic(
    mosquitto,
):
    async def story(rig, client):
        rig.scan(id="inherited")
        publisher = Publisher(rig.db, "test", Broker(Mqtt(port=mosquitto.port)), ("will", b"{}"))
        async with running(publisher):
            rig.scan(id="new")
            rig.db.execute("UPDATE outbox SET live_until = 1e12")
            publisher.send(outgoing(rig.db, 1, 1))
            publisher.retain({"large": json.dumps("x" * 2000).encode()})
            await publisher.catch_up(30, acknowledged=True)
            assert len(rig.rows("outbox")) == 2
            publisher.keep_place()
            assert (rig.rows("outbox"), publisher.refused) == (
                [],
                {"large": "it takes at most 2,000 bytes"},
            )
        await until(lambda: client.on("will"))

    rig = Rig()
    with closing(rig.db), Client(mosquitto.port, "nirstream/belt/result", "will") as client:
        asyncio.run(story(rig, client))
        sent = client.on("nirstream/belt/result")
    assert [(r["id"], r["live"], r["analyte_health"]["fat"]) for r in sent] == [
        ("inherited", False, "out_of_specification"),
        ("new", True, "maintenance_required"),
    ]
