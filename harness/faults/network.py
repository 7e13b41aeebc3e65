"""A network and a notification service that fail on request, both on loopback."""

import json
import selectors
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_PUBACK = 0x40


class Proxy:
    """Passes TCP on to a port. While `flowing` is clear, bytes wait and nothing is closed."""

    def __init__(self, target_port):
        self._target = ("127.0.0.1", target_port)
        self._server = socket.create_server(("127.0.0.1", 0))
        self.port = self._server.getsockname()[1]
        self.flowing, self._closing = threading.Event(), threading.Event()
        self.flowing.set()
        self._sockets, self._threads, self._drops = [], [], 0

    def __enter__(self):
        self._spawn(self._accept)
        return self

    def __exit__(self, *_):
        self._closing.set()
        self.flowing.set()
        self._threads[0].join()
        for sock in self._sockets:
            _hang_up(sock)
        for thread in self._threads:
            thread.join()
        for sock in (self._server, *self._sockets):
            sock.close()

    def drop(self):
        """Today's connections lose every byte from now on, and neither end is told."""
        self._drops += 1

    def _spawn(self, target, *arguments):
        self._threads.append(threading.Thread(target=target, args=arguments, daemon=True))
        self._threads[-1].start()

    def _accept(self):
        with selectors.DefaultSelector() as selector:
            selector.register(self._server, selectors.EVENT_READ)
            while not self._closing.is_set():
                if selector.select(0.1):
                    self._link(self._server.accept()[0])

    def _link(self, near):
        try:
            far = socket.create_connection(self._target)
        except OSError:
            near.close()
            return
        self._sockets += [near, far]
        for source, sink in ((near, far), (far, near)):
            source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._spawn(self._pump, source, sink, self._drops)

    def _pump(self, source, sink, drops):
        with suppress(OSError):
            while (data := source.recv(65536)) and self.flowing.wait():
                if drops == self._drops:
                    sink.sendall(data)
        self.flowing.wait()
        if drops == self._drops:
            _hang_up(sink)


class ForgetfulProxy(Proxy):
    """While `forgetting` is set, no acknowledgement of a publish comes back from the broker."""

    def __init__(self, target_port):
        super().__init__(target_port)
        self.forgetting = threading.Event()

    def _pump(self, source, sink, drops):
        if source.getpeername() != self._target:
            return super()._pump(source, sink, drops)
        with suppress(OSError, IndexError), source.makefile("rb") as stream:
            while True:
                head, size = bytearray(stream.read(2)), 0
                while head[-1] & 0x80:
                    head.append(stream.read(1)[0])
                for byte in reversed(head[1:]):
                    size = size << 7 | byte & 0x7F
                packet = head + stream.read(size)
                if not (head[0] == _PUBACK and self.forgetting.is_set()):
                    sink.sendall(packet)
        return _hang_up(sink)


def _hang_up(sock):
    with suppress(OSError):
        sock.shutdown(socket.SHUT_RDWR)


class Endpoint(ThreadingHTTPServer):
    """Keeps the notifications' texts. While `alive` is clear, it leaves requests unanswered."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"json://127.0.0.1:{self.server_port}/"
        self.texts, self.ignored, self.alive = [], 0, threading.Event()
        self.alive.set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.alive.set()
        self.shutdown()
        self.server_close()

    def told(self, words):
        return any(words in text for text in self.texts)

    def handle_error(self, *_):
        """A daemon may be killed in the middle of a request."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        content = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.server.alive.is_set():
            self.server.ignored += 1
            self.server.alive.wait()
            return
        self.server.texts.append(content["message"])
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass
