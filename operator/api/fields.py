"""Limits and fields that the specs of several kinds have."""

from typing import Annotated

from ray_operator.api import labels
from ray_operator.api.model import Json, doc, rule

MAX_PARAMETERS = 100
UNBOUNDED = 2**31 - 1
COUNT: Json = {"minimum": 0, "maximum": UNBOUNDED}
MAX_NAME_LENGTH = 63

ManagedBy = Annotated[
    str,
    doc(
        f"The controller that runs it: {labels.OUR_CONTROLLER}, the default, is this operator.",
        enum=[labels.OUR_CONTROLLER, labels.MULTIKUEUE],
        rules=(rule("self == oldSelf", "managedBy can't be changed"),),
    ),
]
