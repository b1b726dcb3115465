"""The servers of bucket_servers.py in a host of their own, and the command run beside them."""

import json
import subprocess
import sys

import bucket_servers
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


class Cloud:
    def __init__(self, folder):
        self.folder = folder
        self.host = Host()
        self.servers = subprocess.Popen(
            [*self.host.with_variables(), sys.executable, bucket_servers.__file__, folder], stdout=subprocess.PIPE
        )
        assert self.servers.stdout.readline() == b"ready\n"
        self.prefix = self.with_variables()

    def __enter__(self):
        return self

    def __exit__(self, *details):
        self.servers.kill()
        self.servers.communicate()
        self.host.__exit__(*details)

    def with_variables(self, **variables):
        return self.host.with_variables(**{**bucket_servers.VARIABLES, **variables})

    def behave(self, **plan):
        """Also forgets the requests so far."""
        (self.folder / "next.json").write_text(json.dumps(plan))
        (self.folder / "next.json").replace(self.folder / "plan.json")
        (self.folder / "requests.jsonl").write_text("")

    def requests(self):
        return [json.loads(line) for line in (self.folder / "requests.jsonl").read_text().splitlines()]

    def python(self, code, *arguments):
        command = [*self.prefix, sys.executable, "-c", code, *map(str, arguments)]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    def copy(self, source, target):
        """A whole folder, by Arrow alone."""
        self.python(COPY, source, target)
        return target
