"""Whether a probe's label is linearly present in node activity. The decoder never drives a task."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trialflow.specs.catalogue.analysis_options import DecoderOptions

PARTS = ("fit", "validation", "evaluation")


def probe_features(channels: Mapping[str, Any], options: DecoderOptions) -> dict[str, Any]:
    """All that is kept of a trial: the activity at three points, its label and its answer."""
    spikes, go = channels["spikes"], channels["go"] > 0
    return {
        "cue_end": spikes[np.argmax(channels["cue_end"])].copy(),
        "delay_end": spikes[np.argmax(go) - 1].copy(),
        "response": spikes[go].mean(axis=0, dtype=float),
        "label": int(channels["label"][-1]),
        "choice": int(channels["choice"][-1]),
    }


class Ridge(NamedTuple):
    """Each is by column of the targets. The weights are for standardised features."""

    predictions: NDArray[Any]
    """[trial, column]"""
    weights: NDArray[Any]
    penalties: NDArray[Any]
    validation_accuracy: NDArray[Any]


def ridge(
    features: NDArray[Any],
    targets: NDArray[Any],
    fit: Any,
    validation: Any,
    lambdas: Sequence[float],
) -> Ridge:
    """One decomposition serves every penalty, and every column of ±1 targets."""
    penalties, intercepts = np.sort(lambdas), targets[fit].mean(axis=0)
    left, values, right = np.linalg.svd(features[fit], full_matrices=False)
    kept = values > 1e-10 * values.max(initial=0)  # the rest is rounding, which must not vote
    values, right = values[kept], right[kept]
    projected = left[:, kept].T @ (targets[fit] - intercepts)
    solutions = (values / (values**2 + penalties[:, None]))[:, :, None] * projected
    rotated = features @ right.T
    guesses = rotated[validation] @ solutions + intercepts >= 0
    accuracy = (guesses == (targets[validation] > 0)).mean(axis=1)
    best, columns = accuracy.argmax(axis=0), np.arange(targets.shape[1])
    chosen = solutions[best, :, columns].T
    return Ridge(rotated @ chosen + intercepts, right.T @ chosen, penalties[best], accuracy.max(0))


def _with_shuffles(labels: NDArray[Any], parts: Sequence[Any], options: DecoderOptions) -> Any:
    """[trial, 1 + shuffles], shuffled within the fit and within the validation part."""
    generator = np.random.default_rng(options.permutation_seed)
    targets = np.repeat(np.where(labels == 1, 1.0, -1.0)[:, None], 1 + options.permutations, axis=1)
    for part in parts[:2]:
        targets[part, 1:] = generator.permuted(targets[part, 1:], axis=0)
    return targets


def probe_decodability(
    trials: Sequence[Mapping[str, Any]], options: DecoderOptions
) -> tuple[dict[str, float], dict[str, pd.DataFrame]]:
    """The statistics and tables of one block. There are none if a part lacks a label."""
    labels, choices = (np.array([trial[key] for trial in trials]) for key in ("label", "choice"))
    order = np.random.default_rng(options.split_seed).permutation(len(trials))
    parts = fit, validation, held_out = np.split(order, np.cumsum(options.split[:2]))
    if any(len({*labels[part]}) < 2 for part in parts):
        return {}, {}
    targets, names = _with_shuffles(labels, parts, options), np.empty(len(trials), object)
    for name, part in zip(PARTS, parts, strict=True):
        names[part] = name
    shared = {
        "native_accuracy": np.mean(choices[held_out] == labels[held_out]),
        "constant_accuracy": np.mean(labels[held_out] == (1 if targets[fit, 0].mean() >= 0 else 2)),
        **{f"{name}_trials": len(part) for name, part in zip(PARTS, parts, strict=True)},
    }
    rows, predictions, coefficients = {}, [], []
    for point in options.points:
        raw = np.array([trial[point] for trial in trials], float)
        mean, spread = raw[fit].mean(axis=0), raw[fit].std(axis=0)
        spread[np.ptp(raw[fit], axis=0) == 0] = 1
        model = ridge((raw - mean) / spread, targets, fit, validation, options.lambdas)
        guesses = np.where(model.predictions >= 0, 1, 2)
        accuracy, *null = (guesses[held_out] == labels[held_out, None]).mean(axis=0)
        rows[point] = {
            "accuracy": accuracy,
            "permutation_accuracy": np.mean(null),
            "p_value": (1 + np.sum(np.array(null) >= accuracy)) / (1 + len(null)),
            "validation_accuracy": model.validation_accuracy[0],
            "lambda": model.penalties[0],
            "intercept": targets[fit, 0].mean(),
        } | shared
        each_trial = {"trial": np.arange(1, len(trials) + 1), "part": names.astype(str)}
        each_trial |= {"label": labels, "native": choices, "decoded": guesses[:, 0]}
        predictions.append(pd.DataFrame({"point": point, **each_trial}))
        each_node = {"coefficient": model.weights[:, 0], "mean": mean, "scale": spread}
        coefficients.append(pd.DataFrame({"point": point, "node": range(len(mean)), **each_node}))
    statistics = {f"{p}__{key}": float(v) for p, row in rows.items() for key, v in row.items()}
    return statistics, {
        "probe_decoders": pd.DataFrame([{"point": point} | row for point, row in rows.items()]),
        "probe_predictions": pd.concat(predictions, ignore_index=True),
        "probe_coefficients": pd.concat(coefficients, ignore_index=True),
    }
