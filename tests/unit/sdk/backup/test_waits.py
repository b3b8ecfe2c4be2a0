import pytest

from ray_operator.api.meta import Metadata, OwnerReference
from ray_operator.sdk.backup.waits import is_leaving


@pytest.mark.parametrize(
    ("owners", "leaves"),
    [
        ([("RayCluster", "saved")], True),
        ([], False),
        ([("RayCluster", "other")], False),
        ([("RayCluster", "saved"), ("ConfigMap", "keeper")], False),
    ],
)
def test_a_claim_leaves_if_only_the_deleted_cluster_owns_it(owners, leaves):
    references = [OwnerReference(kind=kind, name=name, uid="former") for kind, name in owners]
    assert is_leaving(Metadata(name="claim", owner_references=references), "saved") == leaves
