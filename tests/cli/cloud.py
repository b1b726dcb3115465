"""The servers of bucket_servers.py in a host of their own, and the command run beside them."""

import json
import subprocess
import sys

import bucket_servers
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from hosts import Host

COPY = """
import sys, pyarrow.fs as fs
(source_files, source), (files, target) = map(fs.FileSystem.from_uri, sys.argv[1:])
for info in source_files.get_file_info(fs.FileSelector(source, recursive=True)):
    if info.is_file:
        path = target + info.path.removeprefix(source)
        if files.type_name == "local":
            files.create_dir(path.rpartition("/")[0])
        with source_files.open_input_stream(info.path, None) as old, files.open_output_stream(path, None) as new:
            new.write(old.read())
"""


def write_service_account(path):
    """A made-up one. Google's client signs its own tokens with the key, and so asks no server for one."""
    key = rsa.generate_private_key(65537, 2048).private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    account = {
        "type": "service_account",
        "project_id": "dummy",
        "private_key_id": bucket_servers.SECRET,
        "private_key": key.decode(),
        "client_email": "dummy@example.invalid",
        "token_uri": "http://127.0.0.1:9/token",
    }
    path.write_text(json.dumps(account))


class Cloud:
    def __init__(self, folder):
        self.folder = folder
        write_service_account(folder / "account.json")
        self.host = Host()
        self.servers = subprocess.Popen(
            [*self.host.with_variables(), sys.executable, bucket_servers.__file__, folder], stdout=subprocess.PIPE
        )
        self.variables = json.loads(self.servers.stdout.readline())
        self.prefix = self.with_variables()

    def __enter__(self):
        return self

    def __exit__(self, *details):
        self.servers.kill()
        self.servers.communicate()
        self.host.__exit__(*details)

    def with_variables(self, **variables):
        account = {"GOOGLE_APPLICATION_CREDENTIALS": self.folder / "account.json"}
        return self.host.with_variables(**(self.variables | account | variables))

    def behave(self, **plan):
        """Also forgets the requests so far."""
        (self.folder / "next.json").write_text(json.dumps(plan))
        (self.folder / "next.json").replace(self.folder / "plan.json")
        (self.folder / "requests.jsonl").write_text("")

    def requests(self):
        return [json.loads(line) for line in (self.folder / "requests.jsonl").read_text().splitlines()]

    def python(self, code, *arguments):
        command = [*self.prefix, sys.executable, "-c", code, *map(str, arguments)]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=120).stdout

    def copy(self, source, target):
        """A whole folder, by Arrow alone."""
        self.python(COPY, source, target)
        return target
