"""Hosts on one machine: network namespaces around a bridge that has no way out. The fault tests use them too."""

import contextlib
import functools
import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass


class Unavailable(Exception):
    """This machine or user lacks what is needed."""


def run(*words: str, script: str = "") -> None:
    try:
        subprocess.run(words, input=script, capture_output=True, text=True, check=True)
    except FileNotFoundError as error:
        raise Unavailable(f"{words[0]} is not installed") from error
    except subprocess.CalledProcessError as error:
        raise Unavailable(f"{' '.join(words)}: {error.stderr.strip()}") from error


@dataclass(frozen=True)
class Host:
    namespace: str
    address: str

    @property
    def prefix(self) -> list[str]:
        """Executes the command that follows it on this host."""
        return ["ip", "netns", "exec", self.namespace]

    def drop_from(self, other: "Host") -> None:
        """From now on, nothing that `other` sends arrives here."""
        rule = f"type filter hook input priority 0; ip saddr {other.address} drop;"
        run(*self.prefix, "nft", "-f", "-", script=f"table ip cut {{ chain input {{ {rule} }}; }}")


@contextlib.contextmanager
def hosts(count: int, rate: str = "") -> Iterator[list[Host]]:
    """The first holds the bridge. With a `rate`, as tc spells it, each other's link is held to that both ways."""
    made = [Host(f"mtjoin-{os.getpid()}-{n}", f"10.74.37.{n + 1}") for n in range(count)]
    with contextlib.ExitStack() as stack:
        for host in made:
            run("ip", "netns", "add", host.namespace)
            stack.callback(run, "ip", "netns", "delete", host.namespace)
        hub = functools.partial(run, "ip", "-n", made[0].namespace)
        hub("link", "add", "eth0", "type", "bridge")
        for n, host in enumerate(made[1:]):
            port = f"port{n}"
            hub("link", "add", port, "type", "veth", "peer", "eth0", "netns", host.namespace)
            hub("link", "set", port, "master", "eth0", "up")
            for owner, device in ((made[0], port), (host, "eth0")) if rate else ():
                bucket = ["tbf", "rate", rate, "burst", "256kb", "latency", "20ms"]
                run("tc", "-n", owner.namespace, "qdisc", "add", "dev", device, "root", *bucket)
        for host in made:
            script = f"address add {host.address}/24 dev eth0\nlink set eth0 up\nlink set lo up\n"
            run("ip", "-n", host.namespace, "-batch", "-", script=script)
        yield made
