"""A relay that reads along with what the master tells one worker, and harms the worker at a chosen message."""

import re
import threading
from pathlib import Path

from relay import Relay

KINDS = re.findall(r"^    MESSAGE_(\w+),", (Path(__file__).parents[2] / "proto/wire/message.h").read_text(), re.M)
START, BEGIN, SURVEY, END, HEARTBEAT = map(KINDS.index, ["START", "BEGIN", "SURVEY", "END", "HEARTBEAT"])
GREETING_BYTES = 64  # this and the flags are ZMTP's (ZeroMQ RFC 23)
MORE, LONG, COMMAND = 1, 2, 4


def frame(body, flags=0):
    return bytes([flags, len(body)]) + body


def read_frame(stream):
    """(flags, body, the frame as it came), or None at the end."""
    if not (flags := stream.read(1)):
        return None
    size = stream.read(8 if flags[0] & LONG else 1)
    body = stream.read(int.from_bytes(size, "big"))
    return flags[0], body, flags + size + body


def numbers(header):
    """The msgpack integers that a header starts with."""
    while header and (header[0] < 0x80 or 0xCC <= header[0] <= 0xCF):
        size = 0 if header[0] < 0x80 else 1 << header[0] - 0xCC
        yield int.from_bytes(header[1 : 1 + size] or header[:1], "big")
        header = header[1 + size :]


class InPhase:
    """On a plain link: `tasks` messages into a phase, or at its end if that comes first. If the epoch skips
    that phase, the next one stands in."""

    def __init__(self, phase, tasks=0, epoch=1, is_last=False):
        self.phase, self.tasks, self.epoch, self.is_last = phase, tasks, epoch, is_last
        self._current = None
        self._in_payload = False

    def judge(self, flags, body):
        """Whether to strike "before" or "after" passing this frame on, if at all."""
        in_payload, self._in_payload = self._in_payload, flags & MORE
        if in_payload or flags & COMMAND:
            return None
        _, kind, _, epoch, _, *rest = numbers(body)
        if kind in (START, BEGIN):
            self._current = min(rest[0], self.phase) if kind == BEGIN and epoch >= self.epoch else None
        if self._current != self.phase or kind == HEARTBEAT:
            return None
        self.tasks -= 1
        if kind == END:
            # Some phases do their work on this word, but after the last one's no worker can be missed.
            return "before" if self.is_last else "after"
        return "before" if self.tasks < 0 else None


class BeforeFirst:
    """On a plain link: as the first message of a kind is about to pass."""

    def __init__(self, kind):
        self.kind = kind
        self._in_payload = False

    def judge(self, flags, body):
        in_payload, self._in_payload = self._in_payload, flags & MORE
        return "before" if not in_payload and not flags & COMMAND and list(numbers(body))[1] == self.kind else None


class AfterFrames:
    """On an encrypted link: `count` frames after the job's description, which is the first long one."""

    def __init__(self, count):
        self.count = count
        self._sizes = []

    def judge(self, _flags, body):
        self._sizes.append(len(body))
        self.count -= any(size > 150 for size in self._sizes[3:])  # three frames are the handshakes
        return "before" if self.count < 0 else None


class Tripwire(Relay):
    """The job cannot end meanwhile, as the master's later messages wait until `strike` has returned.

    The first caller is the master. Later ones are workers, and go to `peers_port` if that is given.
    """

    def __init__(self, port, moment=None, strike=None, peers_port=None):
        self._moment, self._strike, self._peers_port = moment, strike, peers_port or port
        self.struck, self.called_by_peer = threading.Event(), threading.Event()
        super().__init__(port)

    def _route(self, callers_before):
        if callers_before:
            self.called_by_peer.set()
            return self._peers_port, self._copy
        return self._port, self._follow if self._moment else self._copy

    def _follow(self, source, target):
        left = GREETING_BYTES
        while left and (part := source.recv(left)):  # each side waits for pieces of the other's
            target.sendall(part)
            left -= len(part)
        with source.makefile("rb") as stream:
            while found := read_frame(stream):
                flags, body, whole = found
                verdict = None if self.struck.is_set() else self._moment.judge(flags, body)
                target.sendall(whole if verdict != "before" else b"")
                if verdict:
                    self._strike()
                    self.struck.set()
                target.sendall(whole if verdict == "before" else b"")
