"""Runs a command, and writes the peak KiB of its largest process to a file: peak.py FILE COMMAND...

Linux counts a parent's peak into its child's, so the parent has to be as small as this.
"""

import os
import sys

_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as report:
    report.write(str(usage.ru_maxrss))
sys.exit(status != 0)
