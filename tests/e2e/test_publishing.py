"""What a job's outputs replace, who may use them, and what a power cut leaves of them."""

import os
import subprocess
import tempfile

import pytest
from harness import Master, addresses
from privilege import as_user, needs_root, with_own_mounts

TABLES = {"a.csv": "id,x\n1,p\n2,q\n", "b.csv": "id,y\n1,r\n"}
JOINED = b"id,x,y\n1,p,r\n"
JOIN = "--on id a.csv b.csv"
ANN, BOB, CAT, DAN, TEAM = range(61001, 61006)  # users that need not exist, and a group

pytestmark = pytest.mark.system


@pytest.fixture
def public(environment):
    """A master in a folder that every user can reach and write in."""
    with tempfile.TemporaryDirectory() as folder, Master(folder, environment) as master:
        master.write(TABLES)
        for path in master.folder, *master.folder.iterdir():
            path.chmod(0o777)
        yield master


def rights(path, user, groups=()):
    """As the kernel judges them, such as "rw"."""
    script = 'for right in r w; do if test -$right "$0"; then printf $right; fi; done'
    command = [*as_user(user, groups), "/bin/bash", "-c", script, path]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@needs_root("mkfs.ext4", namespaces="--mount")
class TestPowerCut:
    """Syncing another file puts the job's names on the disk, which is then copied as it stands."""

    CUT = with_own_mounts("""
        mount -o loop disk.img disk; cp a.csv b.csv disk; sync -f disk
        (cd disk; "$@")
        dd if=b.csv of=disk/other conv=fsync status=none; cp disk.img cut.img
        mount -o loop cut.img disk; cp -r disk after
    """)
    LEFT = "id,x\n" + "".join(f"{n},x{n}\n" for n in range(20_000))
    ROWS = "id,x\n" + "".join(f"{n},x{n}\n" for n in range(0, 20_000, 2))

    @pytest.fixture
    def cut_after(self, master):
        master.write({"a.csv": self.LEFT, "b.csv": "id\n" + "".join(f"{n}\n" for n in range(0, 20_000, 2))})
        (master.folder / "disk").mkdir()
        subprocess.run(["mkfs.ext4", "-q", "disk.img", "32M"], cwd=master.folder, check=True, capture_output=True)
        if subprocess.run(with_own_mounts("mount -o loop disk.img disk"), cwd=master.folder).returncode:
            pytest.skip("needs a loop device")
        return lambda args: master.run(f"{JOIN} {args}", prefix=self.CUT)

    def test_a_replaced_file_is_whole(self, master, cut_after):
        cut_after("--order input -o a.csv")
        assert master.read("after/a.csv").decode() == self.ROWS

    def test_rows_that_left_a_replaced_table_are_in_the_new_file(self, master, cut_after):
        cut_after("--order input --unmatched-left a.csv -o out.csv")
        assert master.read("after/out.csv").decode() == self.ROWS
        assert {*master.read("after/a.csv").decode().split(), *self.ROWS.split()} == {*self.LEFT.split()}

    @pytest.mark.parametrize("order", ["any", "input"])  # written by the lanes, and by the collector
    def test_a_marked_folder_has_its_parts(self, master, cut_after, order):
        cut_after(f"--order {order} -o out/")
        assert sorted(row for part in master.parts("after/out") for row in part[1:]) == sorted(self.ROWS.split()[1:])


@needs_root(namespaces="--mount")
def test_a_mounted_file_is_refused_before_the_work(master):
    master.write({**TABLES, "out.csv": "", "outside.csv": "old\n", "b.csv": "id,y\n1,r\n" + "2,s\n" * 99_999 + "bad\n"})
    mounted = with_own_mounts('mount --bind outside.csv out.csv; exec "$@"')
    result = master.run(f"{JOIN} --unmatched-left a.csv -o out.csv", exit=3, prefix=mounted)
    assert "out.csv: it is a mount point" in result.err
    assert (master.read("a.csv").decode(), master.read("outside.csv")) == (TABLES["a.csv"], b"old\n")


def test_a_target_that_turns_bad_in_mid_job_leaves_the_others_alone(master):
    master.write(TABLES)
    job = master.start("--on id a.csv - --unmatched-left a.csv --rejects new -o out")
    job.feed("id\n" + "1\n" * 1_000_000)
    (master.folder / "out").mkdir()
    assert "out" in job.finish(exit=3).err
    assert (master.listing(), master.read("a.csv").decode()) == (["a.csv", "b.csv", "out"], TABLES["a.csv"])


@needs_root("setpriv")
def test_another_users_file_in_a_sticky_folder_is_refused(public):
    public.folder.chmod(0o1777)
    os.chown(public.folder / "a.csv", ANN, ANN)
    result = public.run(f"{JOIN} --unmatched-left a.csv -o b.csv", exit=3, prefix=as_user(ANN))
    assert "b.csv: it is another user's" in result.err
    assert public.read("a.csv").decode() == TABLES["a.csv"]


@needs_root("setpriv", "setfacl")
@pytest.mark.parametrize(
    ("mode", "acl", "folder_acl", "writer"),
    [
        (0o600, f"u:{DAN}:r", "", (0,)),  # the group's bits are then the ACL's mask
        (0o640, "", f"d:u:{DAN}:rw", (0,)),  # a new file would inherit this
        (0o640, "", "", (ANN,)),  # who may not give a file this group
        (0o660, "", "", (BOB, [TEAM])),  # who may not give a file away
        (0o600, f"u:{BOB}:rw,u:{DAN}:r", "", (BOB,)),  # neither
        (0o606, "", "", (DAN,)),  # and the group is kept out
    ],
)
def test_a_replaced_file_gives_everybody_the_same_rights(public, mode, acl, folder_acl, writer):
    public.write({"out.csv": "old\n"})
    out = public.folder / "out.csv"
    os.chown(out, ANN, TEAM)
    out.chmod(mode)
    for path, entries in (out, acl), (public.folder, folder_acl):
        if entries:
            subprocess.run(["setfacl", "-m", entries, path], check=True)
    os.setxattr(out, "user.origin", b"kept")
    everybody = [(ANN,), writer, (CAT, [TEAM]), (CAT, [writer[0]]), (CAT,), (DAN,)]
    before = [rights(out, *user) for user in everybody]
    public.run(f"{JOIN} -o out.csv", prefix=as_user(*writer))
    assert out.read_bytes() == JOINED
    assert [rights(out, *user) for user in everybody] == before
    assert os.getxattr(out, "user.origin") == b"kept"


@needs_root("setpriv")
@pytest.mark.parametrize(("user", "umask", "others"), [(ANN, "022", "r"), (ANN, "077", ""), (0, "027", "")])
def test_a_worker_of_another_user_writes_parts(public, fleet, user, umask, others):
    """The worker has the user and the umask that the systemd unit gives it."""
    workers = fleet.start(1, f"--insecure --data-dir {public.folder}", prefix=as_user(BOB, umask="027"))
    cluster = f"--insecure --workers {addresses(workers)} --shared-storage"
    public.run(f"{JOIN} {cluster} -o new/out/", prefix=as_user(user, umask=umask))
    assert public.parts("new/out") == [JOINED.decode().split()]
    part = public.folder / "new/out/part-00000"
    assert "r" in rights(part, user)
    assert rights(part, CAT) == others
    modes = [path.stat().st_mode & 0o777 for path in (part, part.parent, part.parent.parent)]
    assert modes == [mode & ~int(umask, 8) for mode in (0o666, 0o777, 0o777)]


def test_a_part_that_is_short_is_not_committed(master, fleet, saboteur, tmp_path):
    """A network filesystem can show the master less than the worker wrote."""
    master.write(TABLES)
    workers = fleet.start(1, f"--data-dir {tmp_path}", env={**saboteur.env, "SABOTEUR_SHORTENS": "1"})
    result = master.run(f"{JOIN} --workers {addresses(workers)} --shared-storage -o out/", exit=3)
    assert f"it has {len(JOINED) - 1} bytes here, but its worker wrote {len(JOINED)}" in result.err
    assert master.listing() == ["a.csv", "b.csv"]
