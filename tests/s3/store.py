"""A real S3 server on loopback: SeaweedFS, with keys of its own."""

import contextlib
import json
import os
import secrets
import socket
import subprocess
import time
from pathlib import Path
from typing import Any

import boto3
import botocore.config
import botocore.exceptions

PORTS = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]


def clean_environment(home: Path) -> dict[str, str]:
    """This process's, less all that could lead a request off this machine."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("AWS_", "MTJOIN_", "WEED_")) and not name.lower().endswith("_proxy")
    }
    return {**kept, "HOME": str(home), "AWS_EC2_METADATA_DISABLED": "true", "AWS_ENDPOINT_URL": "http://127.0.0.1:1"}


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        holders = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        ports = [holder.getsockname()[1] for holder in holders]
    return ports


class Store(contextlib.ExitStack):
    """Runs until it is closed. It has the bucket `lake`, and anyone may read the bucket `public`."""

    def __init__(self, weed: str, folder: Path) -> None:
        super().__init__()
        self.key_id, self.secret_key = f"AKIA{secrets.token_hex(8).upper()}", secrets.token_urlsafe(30)
        ports = dict(zip(PORTS, free_ports(len(PORTS)), strict=True))
        self.port = ports["s3.port"]
        self.url = f"http://127.0.0.1:{self.port}"
        keys = {"AWS_ACCESS_KEY_ID": self.key_id, "AWS_SECRET_ACCESS_KEY": self.secret_key}
        self.keyless = {**clean_environment(folder), "AWS_ENDPOINT_URL": self.url, "AWS_REGION": "us-east-1"}
        self.environment = {**self.keyless, **keys}
        owner = {"accessKey": self.key_id, "secretKey": self.secret_key}
        identities = [
            {"name": "owner", "credentials": [owner], "actions": ["Admin", "Read", "Write", "List", "Tagging"]},
            {"name": "anonymous", "actions": ["Read:public", "List:public"]},
        ]
        (folder / "identities.json").write_text(json.dumps({"identities": identities}))
        flags = """-ip=127.0.0.1 -ip.bind=127.0.0.1 -s3.ip.bind=127.0.0.1 -master.telemetry=false -dir=. -s3
            -s3.config=identities.json -s3.port.iceberg=0 -s3.localSocket=s3.sock -filer.localSocket=filer.sock
            -master.peers=none -volume.max=100 -master.volumeSizeLimitMB=1024 -volume.minFreeSpace=0"""
        command = [weed, "server", *flags.split(), *(f"-{name}={port}" for name, port in ports.items())]
        with (folder / "log").open("wb") as log:
            self.process = subprocess.Popen(
                command, cwd=folder, env=clean_environment(folder), stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        for socket_file in (
            Path(f"/tmp/seaweedfs-{name.split('.')[0]}-grpc-{port}.sock") for name, port in ports.items()
        ):
            self.callback(socket_file.unlink, missing_ok=True)  # no option moves these
        self.callback(self.process.wait)
        self.callback(self.process.kill)
        try:
            self.client = self._connect(folder)
        except BaseException:
            self.close()
            raise

    def _connect(self, folder: Path) -> Any:
        config = botocore.config.Config(
            proxies={}, retries={"total_max_attempts": 1}, signature_version="s3v4", max_pool_connections=16
        )
        client = boto3.client(
            "s3",
            endpoint_url=self.url,
            region_name="us-east-1",
            aws_access_key_id=self.key_id,
            aws_secret_access_key=self.secret_key,
            config=config,
        )
        deadline = time.monotonic() + 120
        for bucket in "lake", "public":
            while True:
                try:
                    with contextlib.suppress(
                        client.exceptions.BucketAlreadyOwnedByYou, client.exceptions.BucketAlreadyExists
                    ):
                        client.create_bucket(Bucket=bucket)
                    # It answers 15 seconds before it has anywhere to store.
                    client.put_object(Bucket=bucket, Key="first", Body=bytes(1 << 20))
                    break
                except (botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError):
                    if self.process.poll() is not None or time.monotonic() > deadline:
                        raise RuntimeError(f"SeaweedFS did not start; see {folder / 'log'}") from None
                    time.sleep(0.1)
        return client
