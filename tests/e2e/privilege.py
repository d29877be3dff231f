"""Prefixes that run a program as another user or in namespaces of its own. They all need root."""

import os
import shutil
import subprocess

import pytest


def needs_root(*programs, namespaces=""):
    """A mark. Root in a container may still be refused namespaces."""
    missing = [program for program in programs if not shutil.which(program)]
    if os.geteuid():
        missing.append("root")
    elif namespaces and subprocess.run(["unshare", *namespaces.split(), "true"], capture_output=True).returncode:
        missing.append(f"unshare {namespaces}")
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")


def as_user(user, groups=(), umask="022"):
    """The user's own group has the same number. The program is opened first, since its folder may be private."""
    others = f"--groups {','.join(map(str, groups))}" if groups else "--clear-groups"
    become = f"setpriv --reuid {user} --regid {user} {others}"
    return ["sh", "-c", f'umask {umask}; exec 9<"$1"; shift; exec {become} /proc/self/fd/9 "$@"', "sh"]


def with_own_mounts(script):
    """The script runs the program as "$@"."""
    return ["unshare", "--mount", "sh", "-ec", script, "sh"]
