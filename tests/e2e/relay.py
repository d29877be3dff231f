"""A loopback TCP relay in front of a worker, which keeps all that passes."""

import contextlib
import itertools
import socket
import threading


class Relay:
    def __init__(self, port):
        self._port = port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._listener]
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.streams = []  # one for each direction of each connection
        threading.Thread(target=self._accept, daemon=True).start()

    def _route(self, _callers_before):
        """The port that a new caller is put through to, and what copies its bytes there."""
        return self._port, self._copy

    def _accept(self):
        with contextlib.suppress(OSError):
            for count in itertools.count():
                near, _ = self._listener.accept()
                self._sockets.append(near)
                port, forward = self._route(count)
                try:
                    far = socket.create_connection(("127.0.0.1", port))
                except OSError:
                    near.close()
                    continue
                self._sockets.append(far)
                for ends in (forward, near, far), (self._copy, far, near):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    @staticmethod
    def _carry(copy, source, target):
        with contextlib.suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            copy(source, target)
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_WR)  # a reset must show at the other end too

    def _copy(self, source, target):
        self.streams.append(stream := bytearray())
        while data := source.recv(1 << 16):
            stream += data
            target.sendall(data)

    def saw(self, data):
        return any(data in stream for stream in self.streams)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for each in self._sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)  # wakes the thread that waits on it
            each.close()
