"""The run's own network, in which nftables drops the packets between chosen nodes.

Every node is on loopback, where all connections come from one address. So each node runs under a group id of its own,
which marks the connections that it opens. Those that it accepts are known by its address.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

_OUTER = "CLUSTER_OUTER_NETWORK"
_TOOLS = {"unshare": "util-linux", "setpriv": "util-linux", "ip": "iproute2", "nft": "nftables"}
# When the first process of these namespaces ends, or whoever started it, the kernel takes away all that they hold:
# the other processes, the rules and the files in memory.
_APART = ("setpriv", "--pdeathsig", "KILL", "unshare", "--net", "--pid", "--mount-proc", "--kill-child")
_TRIAL_RULE = "table ip trial { chain out { type filter hook output priority 0; ct mark set 1; }; }"


def _namespace():
    return str(Path("/proc/self/ns/net").readlink())


def is_apart():
    """Whether this process was started by `run_apart`, and so is not in the machine's own network."""
    return _OUTER in os.environ and os.environ[_OUTER] != _namespace()


def what_is_lacking():
    """Words for whoever cannot run the cluster here. They are empty if all is there."""
    if sys.platform != "linux":
        return "Linux, for its network namespaces"
    if packages := sorted({package for tool, package in _TOOLS.items() if not shutil.which(tool)}):
        return f"{' and '.join(packages)}, installed and on PATH (/usr/sbin has some of their programs)"
    trial = subprocess.run([*_APART, "nft", _TRIAL_RULE], capture_output=True, text=True)
    if trial.returncode:
        return (
            "root, to make namespaces of its own, and a kernel with nftables and connection tracking."
            f" A container must be privileged. The trial gave: {trial.stderr.strip()}"
        )
    return ""


def run_apart(command):
    """Gives the command's exit code."""
    return subprocess.run([*_APART, *command], env=os.environ | {_OUTER: _namespace()}).returncode


def _administer(*command):
    if not is_apart():
        raise RuntimeError(f"`{command[0]}` must not be run in the machine's own namespaces")
    subprocess.run(command, check=True)


def set_up():
    """Files in memory outlast a node's `kill -9` as well, and six nodes need not queue for one disk."""
    _administer("ip", "link", "set", "lo", "up")
    _administer("mount", "--types", "tmpfs", "cluster", "/dev/shm")
    os.environ["TMPDIR"] = tempfile.tempdir = "/dev/shm"


def in_group(group, command):
    return ["setpriv", "--regid", str(group), "--clear-groups", *command]


def mark_connections(nodes):
    marks = " ".join(f"ct state new meta skgid {node.group} ct mark set {node.group};" for node in nodes)
    _administer("nft", f"table ip marks {{ chain out {{ type filter hook output priority 0; {marks} }}; }}")


@contextmanager
def cut(node, others, *, from_clients=False):
    """Drops every packet between `node` and `others`, both ways, and tells neither side.

    With `from_clients`, nobody else reaches the node's address either. It raises if no packet was dropped.
    """
    table = f"cut_{node.group}"
    connections = [f"ct mark {node.group} ct original ip daddr {other.host}" for other in others]
    if from_clients:
        connections.append(f"ct mark != {node.group} ct original ip daddr {node.host}")
    elif node.host:
        connections += [f"ct mark {other.group} ct original ip daddr {node.host}" for other in others]
    drops = " ".join(f"{each} counter name dropped drop;" for each in connections)
    chain = f"chain in {{ type filter hook input priority 0; {drops} }};"
    _administer("nft", f"table ip {table} {{ counter dropped {{ }}; {chain} }}")
    try:
        yield
        counted = subprocess.check_output(["nft", "list", "counter", "ip", table, "dropped"], text=True)
    finally:
        _administer("nft", "delete", "table", "ip", table)
    if "packets 0 " in counted:
        raise RuntimeError(f"{node.name} was to be cut off, and no packet was dropped")
