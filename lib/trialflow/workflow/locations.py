"""Where the shipped workflow is, and where a run keeps its working files."""

from dataclasses import dataclass
from pathlib import Path

_IN_WHEEL = Path(__file__).resolve().parents[2] / "trialflow_workflow"

SHIPPED = _IN_WHEEL if _IN_WHEEL.is_dir() else _IN_WHEEL.parents[1]
"""The folder of the Snakefile: a checkout, or its copy in an installed wheel."""

SNAKEFILE = str(SHIPPED / "Snakefile")
"""For the `module` directive of another workflow."""

TEMPLATES = SHIPPED / "workflow" / "report"
JOB_SCRIPT = SHIPPED / "scripts" / "run_job.py"

REQUEST_VARIABLE = "TRIALFLOW_REQUEST"
"""How `trialflow run` hands its file, root and folder's name to the Snakefile, as JSON."""

JOBS = "_jobs"
PREVIOUS = "_previous"


def default_config() -> Path:
    """The working directory's experiment if it has one, and otherwise the shipped one."""
    own = (Path("config/config.yaml"), Path("config.yaml"))
    return next((path for path in own if path.exists()), SHIPPED / own[0])


@dataclass(frozen=True)
class Workspace:
    """The folder of an experiment's records. All of its `_jobs/` can be made again.

    The methods also spell the rules' patterns, when given wildcards for names.
    """

    folder: Path

    @property
    def jobs(self) -> Path:
        return self.folder / JOBS

    @property
    def chunks(self) -> Path:
        return self.jobs / "chunks"

    @property
    def scratch(self) -> Path:
        return self.jobs / "scratch"

    @property
    def cache(self) -> Path:
        """Stands in for the user's cache on a cluster."""
        return self.jobs / "cache"

    @property
    def latest(self) -> Path:
        return self.jobs / "latest.json"

    @property
    def rehearsals(self) -> Path:
        """The journals of `acquire` on a simulated rig."""
        return self.jobs / "rehearsals"

    @property
    def plugins(self) -> Path:
        """Lists the plugins whose parts every job has to know."""
        return self.jobs / "plugins.json"

    def unfinished(self, record: str) -> Path:
        return self.jobs / "unfinished" / f"{record}.json"

    def spec(self, stage: str, job: str) -> Path:
        return self.jobs / "specs" / stage / f"{job}.json"

    def receipt(self, stage: str, job: str) -> Path:
        return self.jobs / "receipts" / stage / f"{job}.json"

    def log(self, stage: str, job: str) -> Path:
        return self.jobs / "logs" / stage / f"{job}.log"

    def output(self, stage: str, job: str) -> Path:
        return self.jobs / "stages" / stage / job
