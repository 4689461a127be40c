"""Plan the jobs of a search: a chain of generations for each replicate, and then its models."""

from trialflow.operations.digests import code_digest
from trialflow.operations.searches.search import Search, searches_of
from trialflow.specs.evaluation import Execution
from trialflow.specs.plans import ResolvedPlan
from trialflow.specs.plans.evolve import EvolveSection
from trialflow.specs.schema import to_data
from trialflow.workflow.job import Job, check_job_count, threads_for

_SELECTION_CODE = ("trialflow.operations.searches.selection", "trialflow.specs.model_files")


def search_jobs(plan: ResolvedPlan, execution: Execution, planned: int) -> list[Job]:
    """Each job comes after those that it needs, and the one that writes the models is last."""
    assert isinstance(plan.section, EvolveSection)
    iterations, searches = plan.section.run.iterations, searches_of(plan, execution.dtype)
    fitting = max(1, int(min(iterations, execution.job_seconds / searches[0].generation_seconds)))
    starts = range(0, iterations, execution.generations_per_job or fitting)
    key = "generations_per_job" if execution.generations_per_job else "job_seconds"
    check_job_count(planned + len(starts) * len(searches), key)
    chains = [_chain(search, starts) for search in searches]
    settings = {
        "plan": to_data(plan.to_spec()),
        "dtype": execution.dtype,
        "searches": [search.digest for search in searches],
        "code": code_digest(_SELECTION_CODE),
    }
    selection = Job("select_models", settings, tuple(chain[-1] for chain in chains))
    return [*(job for chain in chains for job in chain), selection]


def _chain(search: Search, starts: range) -> list[Job]:
    """No job knows the search's length, so a longer search shares all whole links."""
    chain: list[Job] = []
    for start in starts:
        generations = range(starts.stop)[start : start + starts.step]
        seconds = len(generations) * search.generation_seconds
        settings = {"search": search.frozen, "generations": [start, generations.stop]}
        threads = threads_for(seconds, search.generation_trials)
        chain.append(Job("evolve_generations", settings, tuple(chain[-1:]), seconds, threads))
    return chain
