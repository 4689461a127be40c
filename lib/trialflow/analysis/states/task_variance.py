"""Which tasks each unit takes part in, and whether units form clusters (Yang et al. 2019)."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.cluster import hierarchy, vq
from scipy.spatial import distance
from scipy.stats import ortho_group

from trialflow.analysis.arrays import Floats
from trialflow.analysis.states.alignment import Alignment
from trialflow.analysis.statistics import tail_p
from trialflow.specs.catalogue.state_options import MAX_CLUSTERS, UNITS_PER_CLUSTER

SILENT = 0
"""The cluster of a silent unit. The others count from 1."""
SILENT_SHARE = 1e-3
"""A unit is silent if its variance, summed over the tasks, is at most this share of the mean."""
LEAST_VARIANCE = 0.05
"""Normalised variances below this are all much the same to k-means, and so to its null."""
NEIGHBOURS = 4
"""The nearest units by which a unit's surroundings are measured."""
_MAX_PASSES = 100


def task_covariance(activity: NDArray[Any], inputs: NDArray[Any], alignment: Alignment) -> Floats:
    """The units' covariance over trials, averaged over time. Its diagonal is their task variance.

    Both series are [step, trial, …]. The first phases are left out while all trials show the same,
    as they do in fixation. Trials that never differ give 0.
    """
    moments = range(len(alignment.steps))
    differs = [np.ptp(alignment.at(moment, inputs)[1], axis=0).any() for moment in moments]
    total = np.zeros((activity.shape[2],) * 2)
    if not any(differs):
        return total
    first_phase = alignment.phase_numbers[np.argmax(differs)]
    counted = np.flatnonzero(alignment.phase_numbers >= first_phase).tolist()
    for moment in counted:
        values = alignment.at(moment, activity)[1].astype(float)
        values -= values.mean(axis=0)
        total += values.T @ values / len(values)
    return total / len(counted)


def normalised(variances: Floats) -> Floats:
    """Variances [unit, task], with each unit's divided by its largest."""
    largest = variances.max(axis=1, keepdims=True)
    return np.asarray(variances / np.where(largest > 0, largest, 1))


class Clusters(NamedTuple):
    """The best division of units by their normalised variances."""

    labels: NDArray[np.int64]
    """The cluster of each unit."""
    silhouettes: dict[int, float]
    """By the number of clusters. There are none with one task, or with too few active units."""


def clusters_of(variances: Floats) -> Clusters:
    """Cluster units by their variances [unit, task]. Nothing is drawn at random.

    Clusters are numbered by the task in which they vary most, and then from the most selective.
    """
    totals = variances.sum(axis=1)
    is_active = totals > SILENT_SHARE * totals.mean()
    profiles = normalised(variances[is_active])
    labels, tried = is_active.astype(np.int64), [*_divisions(profiles)]
    if tried:
        best = max(tried, key=lambda division: division[1])[0]
        centres = _centres(profiles, best)
        order = np.lexsort((centres.sum(axis=1), centres.argmax(axis=1)))
        labels[is_active] = 1 + np.argsort(order)[best]
    return Clusters(labels, {int(own.max()) + 1: score for own, score in tried})


def _centres(profiles: Floats, labels: NDArray[Any]) -> Floats:
    members = labels == np.arange(labels.max() + 1)[:, None]
    return np.asarray(members @ profiles / members.sum(axis=1, keepdims=True))


def _divisions(profiles: Floats) -> Iterator[tuple[NDArray[Any], float]]:
    """For each k, the labels that k-means reaches from Ward's k clusters, and their silhouette."""
    distinct = len(np.unique(profiles, axis=0))
    most = min(MAX_CLUSTERS, len(profiles) // UNITS_PER_CLUSTER, distinct)
    if most < 2:
        return
    distances = distance.pdist(profiles)
    tree, square = hierarchy.ward(distances), distance.squareform(distances)
    for count in range(2, most + 1):
        labels = hierarchy.fcluster(tree, count, "maxclust") - 1
        for _ in range(_MAX_PASSES):
            nearest = vq.vq(profiles, _centres(profiles, labels), check_finite=False)[0]
            if (nearest == labels).all() or not np.bincount(nearest, minlength=count).all():
                break
            labels = nearest
        if labels.max() + 1 == count:  # ties in the tree can leave fewer
            yield labels, silhouette(square, labels)


def silhouette(distances: Floats, labels: NDArray[Any]) -> float:
    """The mean silhouette of labels from 0. A test takes thousands, and scikit-learn's checks of
    its input take ten times as long as this."""
    members = labels[:, None] == np.arange(labels.max() + 1)
    sums, sizes = distances @ members, members.sum(axis=0)
    within = sums[members] / np.maximum(sizes[labels] - 1, 1)
    between = np.where(members, np.inf, sums / sizes).min(axis=1)
    scores = (between - within) / np.maximum(np.maximum(within, between), 1e-300)
    return float(np.mean(scores * (sizes[labels] > 1)))


class ClusterTest(NamedTuple):
    """The best silhouette against those of two kinds of network without clusters."""

    silhouette: float
    rotated: list[float]
    """The same activity in random directions, so that single units mean nothing."""
    continuum: list[float]
    """Units that are spread evenly: over as wide a range as the real ones, or in as few
    dimensions as those have near each other. Of the two, it is the one that clusters better."""

    @property
    def p_value(self) -> float:
        """The larger of the two tests' p-values, since clusters must beat both."""
        return max(tail_p(self.silhouette, null) for null in (self.rotated, self.continuum))


def _box_around(profiles: Floats) -> tuple[Floats, Floats]:
    """The centre and half-edges of the box whose even filling has the mean and the covariance of
    the units' logarithms, each less its own mean."""
    logs = np.log(np.maximum(profiles, LEAST_VARIANCE))
    logs -= logs.mean(axis=1, keepdims=True)
    _, sizes, axes = np.linalg.svd(logs - logs.mean(axis=0), full_matrices=False)
    return logs.mean(axis=0), axes * sizes[:, None] * np.sqrt(3 / (len(logs) - 1))


def local_dimension(profiles: Floats) -> int:
    """In how many dimensions units differ from their neighbours (Levina and Bickel, 2004).

    Along a curve it is 1, however many tasks the curve bends through.
    """
    distinct = np.unique(profiles, axis=0)
    nearest = np.sort(distance.cdist(distinct, distinct), axis=1)[:, 1 : NEIGHBOURS + 1]
    if nearest.shape[1] < NEIGHBOURS:
        return 1
    growth = np.log(nearest[:, -1:] / nearest[:, :-1]).mean()
    return max(1, round(1 / max(growth, 1 / profiles.shape[1])))


def against_nulls(covariances: Floats, found: Clusters, draws: int, seed: int) -> ClusterTest:
    """Test clusters that were `found` in the diagonals of `covariances` [task, unit, unit].

    Each draw of a null chooses its own best number of clusters, as the real units did.
    """
    random, active = np.random.default_rng(seed), np.flatnonzero(found.labels != SILENT)
    covariances = covariances[:, active[:, None], active]
    profiles = normalised(np.einsum("tuu->ut", covariances))
    (centre, axes), dimensions = _box_around(profiles), local_dimension(profiles)

    def best(drawn: Floats) -> float:
        return max((score for _, score in _divisions(drawn)), default=1.0)

    def rotated() -> Floats:
        rotation = ortho_group.rvs(len(active), random_state=random)
        return normalised(((rotation @ covariances) * rotation).sum(axis=2).T)

    def in_box() -> Floats:
        return normalised(np.exp(centre + random.uniform(-1, 1, (len(active), len(axes))) @ axes))

    def unbent() -> Floats:
        return random.random((len(active), dimensions))

    turned, *even = ([best(draw()) for _ in range(draws)] for draw in (rotated, in_box, unbent))
    return ClusterTest(max(found.silhouettes.values()), turned, max(even, key=sum))
