"""The manifests against a real API server on loopback. There is no node, so no pod runs."""

import base64
import contextlib
import json
import secrets
import shutil
import subprocess

import pytest
from deployment import DEPLOY, need, run
from harness import BUILD, addresses, closed_port, wait_until, words

pytestmark = pytest.mark.system


@contextlib.contextmanager
def serving(command, folder):
    with (folder / f"{command.split()[0]}.log").open("wb") as log:
        server = subprocess.Popen(words(command), cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    try:
        yield server
    finally:
        server.kill()
        server.wait()


@pytest.fixture(scope="module")
def ports():
    with closed_port() as store, closed_port() as peers, closed_port() as api:
        yield store, peers, api


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory, ports):
    need("etcd", "kube-apiserver", "kubectl", "openssl")
    folder, token = tmp_path_factory.mktemp("kubernetes"), secrets.token_hex()
    (folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
    (folder / "config").touch()
    run("openssl", "genrsa", "-out", folder / "key", "2048")
    store, peers, api = ports

    def kubectl(*args, **options):
        access = f"--server=https://{api} --token={token} --certificate-authority=apiserver.crt --kubeconfig=config"
        return run("kubectl", *words(access), "--cache-dir=cache", "--warnings-as-errors", *args, cwd=folder, **options)

    etcd = f"""etcd --listen-client-urls=http://{store} --advertise-client-urls=http://{store}
        --listen-peer-urls=http://{peers} --initial-advertise-peer-urls=http://{peers}
        --initial-cluster=default=http://{peers}"""
    apiserver = f"""kube-apiserver --etcd-servers=http://{store} --bind-address=127.0.0.1
        --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --secure-port={api.partition(":")[2]}
        --cert-dir=. --token-auth-file=tokens --authorization-mode=RBAC --service-account-issuer=test
        --service-account-key-file=key --service-account-signing-key-file=key"""
    with serving(etcd, folder) as first, serving(apiserver, folder) as second:

        def is_ready():
            assert first.poll() is None and second.poll() is None, f"a server ended; the logs are in {folder}"
            return kubectl("get", "namespace", "default", exit=None).returncode == 0

        wait_until(is_ready, "the API server")
        kubectl("label", "namespace", "default", "pod-security.kubernetes.io/warn=restricted")
        yield kubectl


@pytest.fixture(scope="module")
def stored(kubectl, tmp_path_factory):
    """The objects by kind, as the server keeps them after the documented commands."""
    folder = shutil.copytree(DEPLOY / "kubernetes", tmp_path_factory.mktemp("manifests") / "kubernetes")
    run(BUILD / "mtjoin-worker", "--new-secret", "--secret-file", folder / "secret")
    kubectl("apply", "--validate=strict", "--kustomize", folder)
    kubectl("create", "--validate=strict", "--filename", folder / "job.yaml")
    found = json.loads(kubectl("get", "service,deployment,secret,networkpolicy,job", "--output=json").stdout)
    return {item["kind"]: item for item in found["items"] if item["metadata"]["name"].startswith("mtjoin")}


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [("workingDir", "workDir", "unknown field"), ("runAsNonRoot: true", "runAsUser: 0", "PodSecurity")],
)
def test_the_server_would_object_to_a_wrong_or_unsafe_manifest(kubectl, right, wrong, complaint):
    manifest = (DEPLOY / "kubernetes/job.yaml").read_text().replace(right, wrong)
    done = kubectl("create", "--validate=strict", "--dry-run=server", "--filename=-", input=manifest, exit=1)
    assert complaint in done.stderr


def test_the_server_accepts_the_job_from_a_bucket_to_a_bucket(kubectl, stored):
    kubectl("create", "--validate=strict", "--dry-run=server", "--filename", DEPLOY / "kubernetes/bucket-job.yaml")
    patch = ["--patch-file", DEPLOY / "kubernetes/bucket-workers.yaml", "--dry-run=server", "--output=json"]
    patched = json.loads(kubectl("patch", "deployment", stored["Deployment"]["metadata"]["name"], *patch).stdout)
    (worker,) = patched["spec"]["template"]["spec"]["containers"]
    assert worker["command"][0] == "mtjoin-worker" and worker["args"] == ["--data-url", "s3://lake/"]


def test_the_objects_refer_to_each_other(stored):
    service, workers, master = stored["Service"], *(stored[kind]["spec"]["template"] for kind in ("Deployment", "Job"))
    assert service["spec"]["clusterIP"] == "None"
    assert service["metadata"]["name"] in master["spec"]["containers"][0]["command"]
    selected = service["spec"]["selector"].items()
    assert selected <= workers["metadata"]["labels"].items() and not selected <= master["metadata"]["labels"].items()
    admitted = stored["NetworkPolicy"]["spec"]["ingress"][0]["from"][0]["podSelector"]["matchLabels"].items()
    for pod in workers, master:
        assert admitted <= pod["metadata"]["labels"].items()
        assert pod["spec"]["volumes"][0]["secret"]["secretName"] == stored["Secret"]["metadata"]["name"]
        assert pod["spec"]["containers"][0]["resources"]["limits"].keys() == {"cpu", "memory"}
        command, spill = pod["spec"]["containers"][0]["command"], pod["spec"]["volumes"][1]
        assert f"{command[command.index('--temp-limit') + 1]}i" == spill["emptyDir"]["sizeLimit"]


def test_the_commands_of_the_pods_work_with_the_stored_secret(stored, master, fleet):
    shutil.copytree(DEPLOY.parent / "examples", master.folder, dirs_exist_ok=True)
    master.write({"secret": base64.b64decode(stored["Secret"]["data"]["secret"])})
    env = {"MTJOIN_SECRET_FILE": str(master.folder / "secret")}
    worker, job = (stored[kind]["spec"]["template"]["spec"]["containers"][0] for kind in ("Deployment", "Job"))
    address = addresses(fleet.start(1, worker["command"][1:], env=env))
    probes = [worker[probe]["exec"]["command"] for probe in ("readinessProbe", "livenessProbe")]
    for program, option, _, *rest in (*probes, job["command"] + job["args"]):
        assert (program, option) == ("mtjoin-master", "--workers")
        master.run([option, address, *rest], env=env)
    assert b"1002,C3,P1,500,2025-01-07,Red Maple Joinery,Toronto\n" in master.read("joined.csv")
