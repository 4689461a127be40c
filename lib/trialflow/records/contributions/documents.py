"""The files of contributions as data, and the refusals that name them."""

import json
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from trialflow.specs.faults import invalid, refusal
from trialflow.specs.values import as_json


def refuse_any(source: Path, reasons: Iterable[str]) -> None:
    if found := [*reasons]:
        raise refusal(source, *found)


def read_toml(path: Path) -> dict[str, Any]:
    """Inventories and resolved settings can be far longer than a file that people type may be."""
    try:
        return tomllib.loads(path.read_bytes().decode("utf-8-sig"))
    except OSError as error:
        raise invalid(f"it cannot be read ({error.strerror}); restore it") from None
    except (ValueError, RecursionError) as error:
        raise invalid(f"it is not TOML in UTF-8 ({error}); correct or restore it") from None


def same_text(one: bytes, other: bytes) -> bool:
    """Equal but for line endings, in which two checkouts of one commit may differ."""
    return one.replace(b"\r\n", b"\n") == other.replace(b"\r\n", b"\n")


def json_bytes(data: object) -> bytes:
    return json.dumps(as_json(data), indent=2, ensure_ascii=False, default=str).encode() + b"\n"
