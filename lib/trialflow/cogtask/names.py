"""What to say about a name that is not known."""

from collections.abc import Iterable
from difflib import get_close_matches


def advice(name: object, known: Iterable[object]) -> str:
    names = [str(item) for item in known]
    guess = get_close_matches(str(name), names, n=1)
    return (
        f"{f'; did you mean {guess[0]!r}?' if guess else ''} (known: {', '.join(names) or 'none'})"
    )


class UnknownKey(KeyError):
    """A KeyError whose message prints as a sentence, not in quotes."""

    def __str__(self) -> str:
        return str(self.args[0])
