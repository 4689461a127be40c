"""A real one-node SLURM, in namespaces of its own that end with it."""

import os
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from support.projects import TRIALFLOW

PATIENCE_SECONDS = 600
QUICKLY = (
    *("--slurm-status-command", "squeue", "--slurm-init-seconds-before-status-checks", "3"),
    *("--seconds-between-status-checks", "1", "--latency-wait", "5"),
)


def until(condition):
    """Wait for a true value, and return it."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.2)
    return value


class Cluster:
    def __init__(self, pid, home):
        self._enter = ["nsenter", "--target", str(pid), "--net", "--mount", "--pid"]
        self._environment = os.environ | {"HOME": str(home)}
        self._environment.pop("XDG_CACHE_HOME", None)

    def start(self, *command, folder="/", **options):
        """Run a command on the login node."""
        inside = [*self._enter, "env", "--chdir", folder, *command]
        return subprocess.Popen(inside, env=self._environment, text=True, **options)

    def call(self, *command):
        with self.start(*command, stdout=subprocess.PIPE) as process:
            output = process.stdout.read()
        assert process.returncode == 0, command
        return output

    def submit(self, folder, *arguments, profile="slurm"):
        """Start `trialflow run` as the manual says to. Its output goes to `run.log`."""
        chosen = "--workflow-profile", profile, "--default-resources", "slurm_partition=main"
        command = TRIALFLOW, "run", "--", *chosen, *QUICKLY, *arguments
        with (folder / "run.log").open("w") as log:
            return self.start(*command, folder=folder, stdout=log, stderr=log)

    def jobs(self, folder, states="all"):
        """What SLURM knows of the jobs that were submitted from a folder, the oldest first."""
        fields = {"id": "JobID", "state": "State", "comment": "Comment", "memory": "MinMemory"}
        fields |= {"minutes": "TimeLimit", "gres": "tres-per-job", "folder": "WorkDir"}
        shown = f"--states={states}", "--sort=i", f"--Format={':|,'.join(fields.values())}:"
        lines = self.call("squeue", "--noheader", *shown).splitlines()
        rows = [dict(zip(fields, line.split("|"), strict=True)) for line in lines]
        for row in rows:
            row["rule"] = row["comment"].removeprefix("rule_").partition("_wildcards")[0]
        return [row for row in rows if row["folder"] == str(folder)]

    def hold_queue(self, held):
        """Jobs can still be submitted, but none starts."""
        self.call("scontrol", "update", "PartitionName=main", f"State={'DOWN' if held else 'UP'}")


@contextmanager
def cluster_in(folder):
    missing = [
        name for name in ("ip", "munged", "sbatch", "slurmctld", "slurmd") if not shutil.which(name)
    ]
    assert not missing, f"install SLURM as .ci/run does: there is no {', '.join(missing)}"
    assert os.geteuid() == 0, "SLURM's daemons need root"
    (home := folder / "home").mkdir()
    apart = "unshare", "--net", "--mount", "--pid", "--mount-proc", "--kill-child"
    # A shell is the first process there, so that orphans are reaped.
    script = "sh", "-c", 'timeout 7200 sh "$@"; true', "sh", Path(__file__).with_suffix(".sh")
    with subprocess.Popen([*apart, *script, folder, home], stdout=subprocess.PIPE) as outer:
        try:
            assert outer.stdout.readline() == b"ready\n", f"SLURM did not start; see {folder}"
            children = Path(f"/proc/{outer.pid}/task/{outer.pid}/children")
            yield Cluster(int(children.read_text()), home)
        finally:
            outer.kill()
