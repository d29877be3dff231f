"""Settings, signatures, refusals, and the places that a worker may reach."""

import datetime
import random
import ssl
import subprocess
import urllib.parse
from unittest import mock

import botocore.auth
import botocore.awsrequest
import botocore.credentials
import pytest
from harness import BUILD
from proxy import Proxy
from tables import rows_of

NO_KEYS = {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}


def botocore_signature(record, base, keys, region):
    """For the request that the proxy saw, from its plain parts."""
    url = urllib.parse.urlsplit(record["target"])
    query = dict(urllib.parse.parse_qsl(url.query, keep_blank_values=True))
    request = botocore.awsrequest.AWSRequest(
        record["method"],
        base + urllib.parse.quote(record["name"], safe="/~"),
        {name: value for name, value in record["headers"].items() if name.startswith(("x-amz-", "content-md5"))},
        params={name: value for name, value in query.items() if not name.startswith("X-Amz-")},
    )
    signer = botocore.auth.S3SigV4QueryAuth(keys, "s3", region, int(query["X-Amz-Expires"]))
    now = datetime.datetime.strptime(query["X-Amz-Date"], "%Y%m%dT%H%M%SZ")
    with mock.patch("botocore.auth.get_current_datetime", return_value=now):
        signer.add_auth(request)
    return urllib.parse.parse_qs(urllib.parse.urlsplit(request.url).query)["X-Amz-Signature"][0]


def test_signatures_equal_botocores_on_random_requests(master, proxy):
    chance, seen = random.Random(17), set()

    def text(letters="abXY09 +=&%#~._-:@,;'\"<>()!$|^é日/"):
        return "k" + "".join(chance.choices(letters, k=chance.randrange(1, 40))) + "z"

    def pretend(exchange):
        exchange.record |= {"method": exchange.command, "headers": dict(exchange.headers)}
        listing = "<ListBucketResult/>"
        if "continuation-token" not in exchange.query:
            token = f"<NextContinuationToken>{text('ab+/= ')}</NextContinuationToken>"
            listing = f"<ListBucketResult><IsTruncated>true</IsTruncated>{token}</ListBucketResult>"
        upload = f"<UploadId>{text('ab+/=.')}</UploadId>"
        bodies = {
            "get": "k\n1\n",
            "list": listing,
            "create": f"<InitiateMultipartUploadResult>{upload}</InitiateMultipartUploadResult>",
            "complete": "<CompleteMultipartUploadResult/>",
            "put": "<CopyObjectResult/>",
        }
        exchange.answer(200, bodies.get(exchange.kind, "").encode(), {"ETag": '"1"'})

    proxy.rule = pretend
    for _ in range(25):
        keys = botocore.credentials.Credentials(text("AB12"), text("ab+/="), chance.choice([None, text("ab+/=")]))
        region, names = text("ab-1"), [f"s3://lake/{text()}" for _ in range(5)]
        env = {"AWS_ACCESS_KEY_ID": keys.access_key, "AWS_SECRET_ACCESS_KEY": keys.secret_key, "AWS_REGION": region}
        outputs = ["-o", f"{names[2]}/", "--unmatched-left", names[3], "--rejects", names[4]]
        proxy.requests.clear()
        master.run(["--on", "k", *names[:2], *outputs], env={**env, "AWS_SESSION_TOKEN": keys.token or ""})
        assert {name.removeprefix("s3:/") for name in names[:2]} <= {request["name"] for request in proxy.requests}
        for request in proxy.requests:
            assert request["target"].endswith(
                f"&X-Amz-Signature={botocore_signature(request, proxy.url, keys, region)}"
            )
            seen.add(request["kind"])
    assert seen == {"get", "head", "list", "create", "part", "complete", "put", "delete"}


@pytest.mark.parametrize(
    ("args", "env", "exit", "words"),
    [
        ("s3://missing/t.csv", {}, 1, "cannot read s3://missing/t.csv: there is no such bucket"),
        ("s3://missing/t/", {}, 1, "there is no such bucket"),
        ("{t}/missing.csv", {}, 1, "missing.csv: there is no such object"),
        ("{t}/missing/", {}, 1, "no object's name starts so"),
        ("{t}/*.missing", {}, 1, "no object matches"),
        ("{t}/{{few,missing}}.csv", {}, 1, "missing.csv"),
        ("s3://", {}, 2, "names no bucket"),
        ("s3://la*/t.csv", {}, 2, "cannot hold a wildcard"),
        ("{t}/few.csv", {"AWS_SECRET_ACCESS_KEY": "wrong"}, 1, "the secret key is wrong"),
        ("{t}/few.csv", {"AWS_ACCESS_KEY_ID": "wrong"}, 1, "does not know the access key"),
        ("{t}/few.csv", NO_KEYS, 1, "aws configure export-credentials"),
        ("{t}/few.csv", {"AWS_SECRET_ACCESS_KEY": ""}, 2, "only one of"),
        ("{t}/few.csv", {"AWS_PROFILE": "missing"}, 2, "no such profile"),
        ("{t}/few.csv", {"AWS_ENDPOINT_URL": "127.0.0.1:1"}, 2, "must look like https://HOST"),
        ("a.csv -o s3://missing/out.csv", {}, 3, "cannot write to s3://missing/out.csv: access is denied"),
        ("a.csv -o s3://missing/out/", {}, 3, "there is no such bucket"),
        ("a.csv -o s3://public/out.csv", NO_KEYS, 3, "aws configure export-credentials"),
        ("a.csv -o {t}/", {}, 2, "already holds 'customers.csv'"),
        ("a.csv -o s3://lake", {}, 2, "is a bucket"),
        ("a.csv -o {url}/out.csv", {}, 2, "can only be read"),
        ("{t}/few.csv --rejects {t}/few.csv", {}, 2, "would replace the input"),
    ],
)
def test_each_mistake_has_its_own_message_at_once(master, tables, proxy, args, env, exit, words):
    if "missing/out.csv" in args:  # this server would make the bucket
        proxy.spoil("create", lambda exchange: exchange.refuse(403, "AccessDenied"))
    master.write({"a.csv": "customer\n1\n"})
    result = master.run(f"--on customer a.csv {args.format(t=tables.prefix, url=proxy.url)}", exit, env=env)
    assert words in result.err and len(proxy.requests) <= 3


@pytest.mark.parametrize(
    ("refusal", "words"),
    [
        ((400, "ExpiredToken", "<Token-0>the-token</Token-0>"), "the session token has expired"),
        ((301, "PermanentRedirect", "", {"x-amz-bucket-region": "eu-west-1"}), "set AWS_REGION=eu-west-1"),
        (
            (400, "AuthorizationQueryParametersError", "<Hint>the region is wrong</Hint><Region>ap-south-1</Region>"),
            "set AWS_REGION=ap-south-1",
        ),
        ((400, "Novel", "<Token-0>the-token</Token-0>"), "the server answered 400 Novel"),
    ],
)
def test_amazons_refusals_are_explained_and_not_quoted(master, tables, proxy, refusal, words):
    proxy.rule = lambda exchange: exchange.refuse(*refusal)
    result = master.run(tables.join(), exit=1, env={"AWS_SESSION_TOKEN": "the-token"})
    assert words in result.err and "the-token" not in result.err and len(proxy.requests) == 1


def test_a_profile_gives_keys_and_region(master, store, tables, proxy):
    keys = f"aws_access_key_id = {store.key_id}\r\naws_secret_access_key = {store.secret_key}\r\n"
    master.write({".aws/config": "[profile work]\nregion=eu-west-1\n", ".aws/credentials": f"[work]\r\n{keys}"})
    env = {**NO_KEYS, "AWS_REGION": "", "AWS_PROFILE": "work", "HOME": str(master.folder)}
    assert rows_of(master.run(tables.join("few"), env=env).out) == tables.few_rows
    assert all("%2Feu-west-1%2F" in request["target"] for request in proxy.requests)


def test_with_no_keys_requests_are_unsigned(master, store, proxy):
    store.client.put_object(Bucket="public", Key="t/a.csv", Body=b"k\n1\n")
    assert master.run("--on k s3://public/t/ s3://public/t/a.csv", env=NO_KEYS).lines == ["k", "1"]
    assert not any("X-Amz" in request["target"] for request in proxy.requests)


def test_certificates_are_checked_against_the_bundle(master, store, tables, lake):
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout key -out cert"
    subprocess.run([*make.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=master.folder, check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(master.folder / "cert", master.folder / "key")
    with Proxy(store.port, tls) as secure:
        join, env = f"{tables.join('few')} -o {lake}/out.csv", {"AWS_ENDPOINT_URL": secure.url}
        assert "certificate is not trusted" in master.run(join, exit=3, env=env).err
        assert "AWS_CA_BUNDLE names is missing" in master.run(join, exit=3, env={**env, "AWS_CA_BUNDLE": "none"}).err
        assert not secure.requests
        master.run(join, env={**env, "AWS_CA_BUNDLE": "cert"})
        secure.rule = lambda exchange: exchange.answer(302, headers={"Location": f"{store.url}/lake/t.csv"})
        assert "not encrypted" in master.run(join, exit=3, env={**env, "AWS_CA_BUNDLE": "cert"}).err
    assert rows_of(lake.read("out.csv")) == tables.few_rows


@pytest.mark.parametrize("allowed", ["", "--data-url s3://lake/{key}x/", "--data-url s3://lak", "--data-url {other}/"])
def test_a_worker_refuses_to_fetch_outside_its_prefixes(master, enlist, store, tables, proxy, allowed):
    enlist(1, allowed.format(key=tables.prefix.key, other=store.url))
    assert "--data-url" in master.run(tables.join(), exit=3).err
    assert not [get for get in proxy.of_kind("get") if get["sent"] > 10**6]


def test_a_worker_refuses_to_store_outside_its_prefixes(master, enlist, tables, lake, proxy):
    enlist(1, f"--data-url {tables.prefix}")
    assert "not under this worker's --data-url" in master.run(f"{tables.join('few')} -o {lake}/out/", exit=3).err
    assert not proxy.of_kind("part") and not lake.names()


def test_a_worker_follows_no_redirect_out_of_its_prefixes(master, enlist, store, tables, proxy):
    enlist(1)
    with Proxy(store.port) as outside:
        redirect = {"Location": f"{outside.url}/lake/t.csv"}
        proxy.spoil("get", lambda exchange: exchange.answer(307, headers=redirect), when=lambda e: e.offset > 10**6)
        assert "redirects to a place outside this worker's --data-url" in master.run(tables.join(), exit=3).err
        assert not outside.requests


@pytest.mark.parametrize("prefix", ["/data", "s3://", "http://user:word@127.0.0.1/", "http://127.0.0.1/?word"])
def test_a_prefix_that_could_match_nothing_is_a_usage_error(store, prefix):
    command = [BUILD / "mtjoin-worker", "--listen", "127.0.0.1:0", "--data-url", prefix]
    done = subprocess.run(command, env=store.keyless, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2 and "give s3://BUCKET/PREFIX/" in done.stderr and "word" not in done.stderr
