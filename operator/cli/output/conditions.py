"""Picks the conditions that a user should know of. It goes by their names, so it also suits a newer operator's."""

from collections.abc import Iterable, Iterator

from rich.text import Text

from ray_operator.api.meta import Condition
from ray_operator.api.raycluster.status import AUTHENTICATED
from ray_operator.cli.output.terminal import labelled, plain

_GOOD_IF_TRUE = ("Ready", "Available", "Current", "Provisioned", "Reconciled")


def worrying(conditions: Iterable[Condition]) -> list[Condition]:
    def worries(condition: Condition) -> bool:
        if condition.type == AUTHENTICATED:  # it has a message only when something is amiss
            return True
        return condition.status != str(condition.type.endswith(_GOOD_IF_TRUE))

    return [each for each in conditions if each.message and worries(each)]


def worry_lines(conditions: Iterable[Condition], *, said: str) -> Iterator[Text]:
    """Leaves out what `said`, or an earlier line, has told."""
    for each in conditions:
        if each.message not in said:
            said += each.message
            yield labelled("Warning", plain(" ".join(each.message.split()), "yellow"))
