"""What a spec's keys mean: the strings that follow its fields.

Pydantic can read them too, but only as a class is made, which adds a third to every job's imports.
"""

import ast
import dataclasses
import inspect
import itertools
import textwrap

from trialflow.specs.schema import field_names


def descriptions(cls: type) -> dict[str, str]:
    """By key, with those that `cls` inherits."""
    found = {}
    for owner in filter(dataclasses.is_dataclass, reversed(cls.__mro__)):
        for pair in itertools.pairwise(_statements(owner)):
            match pair:
                case ast.AnnAssign(target=ast.Name(key)), ast.Expr(ast.Constant(str(text))):
                    found[key] = " ".join(text.split())
    return {key: found[key] for key in field_names(cls) if key in found}


def _statements(cls: type) -> list[ast.stmt]:
    try:
        source = inspect.getsource(cls)
    except (OSError, TypeError):  # made at a prompt, or by a function
        return []
    # Under an `if`, a class parses at whatever indentation it has.
    tree = ast.parse("if True:\n" + textwrap.indent(source, " "))
    return next(node.body for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
