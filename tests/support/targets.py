"""Small conditions."""

from trialflow import CompositionSpec, EvaluationSpec, EvaluationTarget
from trialflow.specs.resolution import resolve_target


def target(node="falandays", task="wall", *, id="c", n_nodes=30, parameters=(), options=(), **keys):
    composition = CompositionSpec(id, node, task, n_nodes, dict(parameters), dict(options))
    return EvaluationTarget(id, composition, EvaluationSpec(**({"horizon": 60} | keys)))


def resolved(*arguments, **keys):
    return resolve_target(target(*arguments, **keys))
