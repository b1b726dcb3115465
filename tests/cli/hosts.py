"""Hosts of the tests' own: network namespaces that have only loopback, or a link to each other."""

import os
import subprocess
from pathlib import Path

from harness import wait_for


class Host:
    """It lasts until the end of its `with` block. A host `beside` another can be linked to it."""

    def __init__(self, beside=None):
        unshare = [*beside.prefix, "unshare", "--net"] if beside else ["unshare", "--user", "--map-root-user", "--net"]
        self.holder = subprocess.Popen([*unshare, "cat"], stdin=subprocess.PIPE)
        wait_for(lambda: Path(f"/proc/{self.holder.pid}/comm").read_text() == "cat\n")
        assert os.readlink(f"/proc/{self.holder.pid}/ns/net") != os.readlink("/proc/self/ns/net")
        self.prefix = ["nsenter", f"--target={self.holder.pid}", "--user", "--net", "--preserve-credentials"]
        self.ip("link set lo up")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.holder.communicate()

    def ip(self, words):
        subprocess.run([*self.prefix, "ip", *words.split()], check=True)

    def link(self, other):
        """This becomes 10.0.0.1 and the other 10.0.0.2, each on a device named `wire`."""
        self.ip(f"link add wire type veth peer name wire netns {other.holder.pid}")
        for number, host in enumerate((self, other), 1):
            host.ip(f"address add 10.0.0.{number}/24 dev wire")
            host.ip("link set wire up")

    def with_variables(self, folder=".", **variables):
        """The prefix of a command that runs here, without the machine's own proxies and cloud settings."""
        foreign = [
            name for name in os.environ if name.lower().endswith("_proxy") or name.startswith(("AWS_", "GOOGLE_"))
        ]
        unset = [f"--unset={name}" for name in foreign]
        return [
            *self.prefix,
            "env",
            f"--chdir={folder}",
            *unset,
            *(f"{name}={value}" for name, value in variables.items()),
        ]
