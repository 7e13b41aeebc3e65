"""An MQTT client that plays the instrument, the lab and whoever reads the results."""

import json
import socket
import threading

from paho.mqtt.client import Client as Paho
from paho.mqtt.enums import CallbackAPIVersion


class Client:
    """Records what comes on `topics`. It reconnects by itself, and with an id keeps its session."""

    def __init__(self, port, *topics, client_id="", login=None):
        self.received = []
        self._port, self._ready = port, threading.Event()
        paho = self.paho = Paho(CallbackAPIVersion.VERSION2, client_id, clean_session=not client_id)
        paho.max_inflight_messages = 0
        paho.reconnect_delay_set(0.1, 0.5)
        if login:
            paho.username_pw_set(*login)
        paho.on_socket_open = lambda _c, _d, s: s.setsockopt(socket.SOL_TCP, socket.TCP_NODELAY, 1)
        subscriptions = [(topic, 1) for topic in topics]
        paho.on_connect = lambda c, *_: c.subscribe(subscriptions) if topics else self._ready.set()
        paho.on_subscribe = lambda *_: self._ready.set()
        paho.on_message = lambda _c, _d, m: self.received.append((m.topic, m.payload))

    def __enter__(self):
        self.paho.connect("127.0.0.1", self._port)
        self.paho.loop_start()
        assert self._ready.wait(20)
        return self

    def __exit__(self, *_):
        self.paho.disconnect()
        self.paho.loop_stop()
        del self.paho  # closes its socket pair now, not in the middle of another test

    def send(self, topic, content, *, retain=False, wait=True):
        payload = content if isinstance(content, bytes) else json.dumps(content)
        sent = self.paho.publish(topic, payload, qos=1, retain=retain)
        if wait:
            sent.wait_for_publish(20)
        return sent

    def on(self, topic):
        """The messages of one topic, with None for one that clears it."""
        return [json.loads(p) if p else None for t, p in list(self.received) if t == topic]

    def last(self, topic):
        return (self.on(topic) or [{}])[-1]
