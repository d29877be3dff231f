"""The image, the .deb, a fresh clone and Compose. One base image and one build serve them all."""

import json
import os
import secrets
import shutil
import signal

import pytest
from deployment import ROOT, need, run
from harness import BUILD, Job, wait_until, words
from samples import overlapping

pytestmark = pytest.mark.system

SUITE = "bookworm"
CLASSIC_FILES = "examples/companies.txt examples/addresses.txt"
CLASSIC_ROWS = """\
Beijing Red Star\tBeijing
Beijing Rising\tBeijing
Back of Beijing\tBeijing
Guangzhou Honda\tGuangzhou
Guangzhou Development Bank\tGuangzhou
Shenzhen Thunder\tShenzhen
Tencent\tShenzhen
"""
USER = 1234  # neither root nor the image's own


def docker(*args, **options):
    return run("docker", *args, **options).stdout


def inspect(name):
    return json.loads(docker("inspect", name))[0]


def in_container(image, script):
    return docker("run", "--rm", "--network=none", image, "bash", "-euc", script)


@pytest.fixture(scope="module")
def base_archive(tmp_path_factory):
    """A minimal Debian that needs no registry, kept in the build folder for the next run."""
    archive = BUILD / f"debian-{SUITE}.tar"
    if not archive.exists():
        need("debootstrap")
        if os.geteuid():
            pytest.skip("only root can make the base image with debootstrap")
        tree = tmp_path_factory.mktemp("debian") / "root"
        run("debootstrap", "--variant=minbase", SUITE, tree)
        # Debian's own images skip the same slow steps.
        (tree / "etc/dpkg/dpkg.cfg.d/no-fsync").write_text("force-unsafe-io\n")
        (tree / "etc/apt/apt.conf.d/no-languages").write_text('Acquire::Languages "none";\n')
        run("tar", "-C", tree, "--exclude=*.deb", "--exclude=./var/lib/apt/lists/*", "-cf", f"{archive}.part", ".")
        os.rename(f"{archive}.part", archive)
        shutil.rmtree(tree)
    return archive


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A clone of the files as they are now, committed or not, so that a source archive can be tested too."""
    need("git")
    folder = tmp_path_factory.mktemp("git")
    git = ["git", f"--git-dir={folder}/origin", f"--work-tree={ROOT}", "-c", "user.name=test", "-c", "user.email="]
    run(*git, "init")
    folders = words("common storage format proto worker master deploy examples")
    run(*git, "add", "CMakeLists.txt", "LICENSE", ".dockerignore", *folders,
        cwd=ROOT)
    run(*git, "commit", "--no-gpg-sign", "--no-verify", "--message=test")
    run("git", "clone", f"file://{folder}/origin", folder / "clone")
    return folder / "clone"


@pytest.fixture(scope="module")
def images(request, clone):
    """The tags of the base, of the Dockerfile's build stage, and of the product, which `image` then builds."""
    need("docker")
    if run("docker", "info", exit=None).returncode:
        pytest.skip("no Docker engine answers")
    name = f"mtjoin-test-{secrets.token_hex(4)}"
    tags = {stage: f"{name}:{stage}" for stage in ("product", "build", "base")}
    request.addfinalizer(lambda: docker("image", "rm", *tags.values(), exit=None))
    docker("import", request.getfixturevalue("base_archive"), tags["base"])
    docker("build", "--force-rm", "--file=deploy/Dockerfile", f"--build-arg=BASE={tags['base']}", "--target=build",
           f"--tag={tags['build']}", ".", cwd=clone)
    return tags


class Compose:
    """Runs deploy/compose-join as if under a user's sudo, in a folder of that user's."""

    def __init__(self, clone, images, folder):
        if not shutil.which("docker-compose") and run("docker", "compose", "version", exit=None).returncode:
            pytest.skip("not installed: Docker Compose")
        self.script, self.folder, self.project = clone / "deploy/compose-join", folder, secrets.token_hex(8)
        self.owner = os.geteuid() or USER
        self.env = {
            **{name: value for name, value in os.environ.items() if not name.startswith("MTJOIN_")},
            "BASE": images["base"],
            "MTJOIN_IMAGE": images["product"],
            "COMPOSE_PROJECT_NAME": self.project,
            "SUDO_UID": str(self.owner),
            "SUDO_GID": str(self.owner),
        }
        shutil.copytree(ROOT / "examples", folder / "examples")
        os.chown(folder, self.owner, -1)

    def start(self, args):
        return Job([self.script, *words(args)], self.folder, self.env)

    def run(self, args, **options):
        return run(self.script, *words(args), cwd=self.folder, env=self.env, **options)

    def listing(self, kind, *flags):
        ours = f"--filter=label=com.docker.compose.project={self.project}"
        return docker(kind, "ls", "--quiet", ours, *flags).split()

    def containers(self, service):
        return self.listing("container", f"--filter=label=com.docker.compose.service={service}")

    def remove_leftovers(self):
        found = []
        for kind, listing, removal in ("container", ["-a"], ["-fv"]), ("network", [], []), ("volume", [], []):
            for name in self.listing(kind, *listing):
                found.append(f"{kind} {name}")
                docker(kind, "rm", *removal, name, exit=None)
        return found


@pytest.fixture(scope="module")
def first_use(clone, images, tmp_path_factory):
    """The documented command on an engine that lacks the image."""
    return Compose(clone, images, tmp_path_factory.mktemp("first")).run(f"2 {CLASSIC_FILES}")


@pytest.fixture
def image(images, first_use):
    return images["product"]


@pytest.fixture
def compose(clone, images, image, tmp_path):
    compose = Compose(clone, images, tmp_path / "my $files")
    yield compose
    assert compose.remove_leftovers() == []


def test_a_clone_runs_the_quickstart_and_works_once_installed_elsewhere(images):
    script = f"""
        deploy/quickstart
        cmake --install build --prefix /opt/mtjoin >&2
        cd /opt/mtjoin/share/doc/mtjoin && rm -r /src
        /opt/mtjoin/bin/mtjoin-master {CLASSIC_FILES}
    """
    assert in_container(images["build"], script) == 2 * CLASSIC_ROWS


def test_the_first_use_builds_the_image_and_prints_only_rows(first_use):
    assert "Building the image" in first_use.stderr
    assert first_use.stdout == CLASSIC_ROWS


def test_the_deb_brings_all_that_it_needs_to_a_clean_system(image):
    """The image's last stage is the bare base, on which apt installed the .deb."""
    assert in_container(image, f"cd /usr/share/doc/mtjoin && /usr/bin/mtjoin-master {CLASSIC_FILES}") == CLASSIC_ROWS
    depends = in_container(image, "dpkg-query --show --showformat='${Depends}' mtjoin")
    assert "libzmq5 (>= " in depends and "-dev" not in depends
    files = in_container(image, "dpkg --listfiles mtjoin").split()
    assert {"/usr/share/man/man1/mtjoin-master.1.gz", "/usr/share/zsh/vendor-completions/_mtjoin-worker"} <= set(files)


def test_the_image_has_no_compiler_is_not_root_and_knows_its_health(image):
    assert in_container(image, "id -u; ! command -v gcc") == "7437\n"
    for command, verdict in ([], "healthy"), (["sleep", "infinity"], "unhealthy"):
        flags = "--detach --network=none --health-interval=200ms --health-timeout=2s --health-retries=1"
        name = docker("run", *words(flags), image, *command).strip()
        try:
            wait_until(lambda: inspect(name)["State"]["Health"]["Status"] == verdict, verdict)  # noqa: B023
        finally:
            docker("rm", "--force", name)


def test_compose_gives_the_exact_rows_though_a_container_is_killed(compose):
    pair = overlapping(compose.folder / "tables", 60_000, key_bytes=1000)
    left = pair.left.read_bytes()
    options = "--plan repartition --chunk-size 64K --report report.json -o joined.csv"
    job = compose.start(f"3 {pair.args('full', '- tables/right.csv')} {options}")
    try:
        job.feed(left[:-1000])  # more than pipes and sockets hold, so the job is under way
        workers = compose.containers("worker")
        assert len(workers) == 3
        for name in workers + compose.containers("master"):
            assert not inspect(name)["HostConfig"]["PortBindings"]
        docker("kill", workers[0])
        result = job.finish(stdin=left[-1000:])
    finally:
        job.close()
    joined = compose.folder / "joined.csv"
    assert joined.stat().st_uid == compose.owner
    result.out = joined.read_bytes()
    pair.assert_joined(result, "full")
    report = json.loads((compose.folder / "report.json").read_text())
    assert sorted(worker["lost"] for worker in report["workers"]) == [False, False, True]


def test_compose_workers_write_the_users_parts_on_shared_storage(compose):
    compose.run("2 --shared-storage --on customer=id examples/orders.csv examples/customers.csv -o parts/")
    parts = list((compose.folder / "parts").glob("part-*"))
    assert {part.stat().st_uid for part in parts} == {compose.owner}
    orders = [row[:4] for part in parts for row in part.read_text().splitlines()[1:]]
    assert sorted(orders) == ["1001", "1002", "1003", "1004", "1006"]


def test_compose_keeps_every_row_for_a_slow_reader(compose):
    """Docker's own buffers hold about this much, and drop it when the container has ended."""
    count = 170_000
    (compose.folder / "a.csv").write_text("id,x\n" + "".join(f"{row},a\n" for row in range(count)))
    pipeline = '"$0" 1 --on id a.csv a.csv | (read -r header; sleep 8; wc -l)'
    done = run("bash", "-o", "pipefail", "-c", pipeline, compose.script, cwd=compose.folder, env=compose.env)
    assert int(done.stdout) == count


def test_compose_passes_on_a_failure_and_loses_no_output_inside_a_container(compose):
    assert "missing.txt" in compose.run("1 missing.txt", exit=1).stderr
    assert "/tmp/joined.txt" in compose.run(f"1 {CLASSIC_FILES} -o /tmp/joined.txt", exit=3).stderr
    assert "number of workers" in compose.run(CLASSIC_FILES, exit=2).stderr


def test_an_interrupt_leaves_no_container_and_no_output(compose):
    job = compose.start("1 - -o joined.txt")
    try:
        wait_until(lambda: compose.containers("master"), "the master")
        os.killpg(job.process.pid, signal.SIGINT)
        job.process.wait()  # before the input ends, which would complete the job
        job.finish(exit=128 + signal.SIGINT)
    finally:
        job.close()
    assert [path.name for path in compose.folder.iterdir()] == ["examples"]
