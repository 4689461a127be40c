"""Plan the jobs of a search: a chain of generations for each replicate, and then its models."""

from collections.abc import Mapping
from typing import Any

from trialflow.operations.digests import code_digest
from trialflow.operations.searches.search import Search, searches_of
from trialflow.specs.model_files import FOLDER, SCHEMA
from trialflow.specs.plans import ResolvedPlan
from trialflow.specs.plans.evolve import EvolveSection
from trialflow.specs.schema import to_data
from trialflow.workflow.job import Cost, Job
from trialflow.workflow.sizing import Sizing

_SELECTION_CODE = ("trialflow.operations.searches.selection", "trialflow.specs.model_files")


def search_jobs(plan: ResolvedPlan, sizing: Sizing) -> list[Job]:
    """Each job comes after those that it needs, and the one that writes the models is last."""
    assert isinstance(plan.section, EvolveSection)
    numerics = sizing.numerics(plan.targets.values())
    iterations, searches = plan.section.run.iterations, searches_of(plan, numerics)
    execution, seconds = sizing.execution, searches[0].generation_seconds
    fitting = max(1, int(min(iterations, sizing.job_seconds / seconds)))
    starts = range(0, iterations, execution.generations_per_job or fitting)
    key = "generations_per_job" if execution.generations_per_job else "job_seconds"
    sizing.admit(len(starts) * len(searches), iterations * seconds * len(searches), key)
    chains = [_chain(search, starts, sizing) for search in searches]
    settings = {
        "plan": to_data(plan.to_spec()),
        "numerics": numerics,
        "searches": [search.digest for search in searches],
        "code": code_digest(_SELECTION_CODE),
    }
    cost = Cost(memory=3 * iterations * searches[0].generation_bytes)
    selection = Job("select_models", settings, tuple(chain[-1] for chain in chains), cost)
    return [*(job for chain in chains for job in chain), selection]


def kept_models(record: str, manifest: Mapping[str, Any]) -> Job:
    """In place of a search whose record is frozen: the models are taken from that."""
    schema = manifest["artifact_sha256"][f"{FOLDER}/{SCHEMA}"]
    return Job("select_models", {"kept": record, "schema": schema})


def _chain(search: Search, starts: range, sizing: Sizing) -> list[Job]:
    """No job knows the search's length, so a longer search shares all whole links."""
    chain: list[Job] = []
    batches = max(each.batches(search.population * each.n_trials) for each in search.training)
    for start in starts:
        generations = range(starts.stop)[start : start + starts.step]
        seconds = len(generations) * search.generation_seconds
        settings = {"search": search.frozen, "generations": [start, generations.stop]}
        threads, stored = sizing.threads(seconds, batches), search.generation_bytes
        memory = threads * max(each.thread_bytes for each in search.training) + 10 * stored
        cost = Cost(seconds, threads, memory, len(generations) * stored, sizing.on_gpu)
        chain.append(Job("evolve_generations", settings, tuple(chain[-1:]), cost, (search.digest,)))
    return chain
