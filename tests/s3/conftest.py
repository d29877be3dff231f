"""Fixtures for the tests of object storage. $MTJOIN_WEED, or else PATH, has SeaweedFS."""

import concurrent.futures
import os
import secrets
import shutil
import sys
import urllib.parse
from pathlib import Path

import pytest

sys.path += [str(Path(__file__).resolve().parents[1] / folder) for folder in ("e2e", "bench")]
pytest.register_assert_rewrite("harness")

from harness import Fleet, Master, addresses  # noqa: E402
from proxy import Proxy  # noqa: E402
from store import Store, clean_environment  # noqa: E402
from tables import Tables  # noqa: E402


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    weed = os.environ.get("MTJOIN_WEED") or shutil.which("weed")
    assert weed, "these tests need SeaweedFS, which `tests/run s3` installs"
    folder = tmp_path_factory.mktemp("store")
    with pytest.MonkeyPatch.context() as patch:
        for name in set(os.environ) - set(clean := clean_environment(folder)):
            patch.delenv(name)
        for name, value in clean.items():
            patch.setenv(name, value)
        with Store(weed, folder) as store:
            yield store
    shutil.rmtree(folder)


class Prefix:
    """A fresh prefix in the bucket, as boto3 sees it. As text it is its s3:// name, less the last slash."""

    def __init__(self, store):
        self.client, self.key = store.client, secrets.token_hex(4)

    def __str__(self):
        return f"s3://lake/{self.key}"

    def write(self, objects):
        def put(name):
            self.client.put_object(Bucket="lake", Key=f"{self.key}/{name}", Body=objects[name])

        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            list(pool.map(put, objects))

    def read(self, name):
        return self.client.get_object(Bucket="lake", Key=f"{self.key}/{name}")["Body"].read()

    def names(self, folder=""):
        start = f"{self.key}/{folder}"
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket="lake", Prefix=start)
        keys = [entry["Key"].removeprefix(start) for page in pages for entry in page.get("Contents", [])]
        return sorted(key for key in keys if key and not key.endswith("/"))

    def parts(self, folder):
        marker, *names = self.names(folder)
        assert marker == "_SUCCESS" and names and all(name.startswith("part-") for name in names)
        return [self.read(folder + name) for name in names]

    def open_uploads(self):
        uploads = self.client.list_multipart_uploads(Bucket="lake").get("Uploads", [])
        return [upload["Key"] for upload in uploads if upload["Key"].startswith(self.key)]


@pytest.fixture
def lake(store):
    """No test may leave an upload open."""
    prefix = Prefix(store)
    yield prefix
    assert prefix.open_uploads() == []


@pytest.fixture(scope="session")
def tables(store):
    return Tables(Prefix(store))


@pytest.fixture
def proxy(store):
    with Proxy(store.port) as proxy:
        yield proxy


def assert_no_secret(text, store, proxy):
    queries = [urllib.parse.urlsplit(request["target"]).query for request in proxy.requests]
    signatures = {value for query in queries for value in urllib.parse.parse_qs(query).get("X-Amz-Signature", [])}
    assert not [secret for secret in (store.key_id, store.secret_key, "X-Amz-", *signatures) if secret in text]


@pytest.fixture
def master(store, proxy, tmp_path):
    """A master that has the keys, and reaches the server through the proxy. Nothing that it prints holds a secret."""

    class Watched(Master):
        def run(self, *args, **options):
            result = super().run(*args, **options)
            assert_no_secret(result.err + "".join(path.read_text() for path in tmp_path.glob("*.json")), store, proxy)
            return result

    with Watched(tmp_path, {**store.environment, "AWS_ENDPOINT_URL": proxy.url}) as master:
        yield master


@pytest.fixture
def enlist(store, proxy, master):
    """Starts workers that have no keys, and has the master use them. Their logs hold no secret."""
    workers = []

    def enlist(count=3, flags="--data-url s3://lake/", master_flags="--shared-storage"):
        workers.extend(fleet.start(count, f"--threads 2 {flags}"))
        master.flags = ["--workers", addresses(workers), *master_flags.split()]
        return workers

    with Fleet({**store.keyless, "AWS_ENDPOINT_URL": proxy.url}) as fleet:
        yield enlist
        assert_no_secret("".join(worker.log for worker in workers), store, proxy)


@pytest.fixture(params=["embedded", "workers"])
def either(request, master, enlist):
    """The master alone, and with three workers that read and write the objects themselves."""
    if request.param == "workers":
        enlist()
    return master
