"""Everything that a RayJob's builders may know, and the names and metadata of its children."""

from dataclasses import dataclass

from ray_operator.api import labels
from ray_operator.api.digest import digest
from ray_operator.api.meta import Metadata
from ray_operator.api.model import Json, parse, without_nulls
from ray_operator.api.raycluster.options import FaultToleranceOptions
from ray_operator.api.rayjob.spec import RayJobSpec
from ray_operator.resources.metadata import owner_reference, without_tracking_marks

_LONGEST_STEM = 41  # with the suffix, the longest cluster name that its head's name holds in full


@dataclass(frozen=True)
class Job:
    metadata: Metadata
    spec: RayJobSpec
    cluster_spec: Json  # rayClusterSpec as it was written: Ray's autoscaler needs keys that the model would omit

    @classmethod
    def read(cls, metadata: Metadata, spec: Json) -> "Job":
        """Raises SpecError."""
        return cls(metadata, parse(spec, RayJobSpec, "spec"), without_nulls(spec).get("rayClusterSpec", {}))

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def namespace(self) -> str:
        return self.metadata.namespace

    @property
    def pod_submits(self) -> bool:
        """Whether submitterPodTemplate has a command of its own."""
        match self.spec.submitter_pod_template:
            case {"spec": {"containers": [dict(first), *_]}}:
                return bool(first.get("command") or first.get("args"))
        return False

    @property
    def operator_submits(self) -> bool:
        return not self.spec.interactive and not self.pod_submits

    @property
    def inputs(self) -> str:
        """A hash of what an attempt settles at its start. It is stored in users' clusters."""
        chosen_id = "" if self.spec.interactive else self.spec.job_id
        return digest([self.cluster_spec, self.spec.submitter_pod_template, chosen_id])

    def mark(self, attempt: int) -> str:
        """Tells one attempt's Job and Ray job from any other of the same name."""
        return f"{self.metadata.uid}/{attempt}"

    def cluster_name(self, attempt: int) -> str:
        return self.spec.selected_cluster or self._unique_name(attempt, 5)

    def job_id(self, attempt: int) -> str:
        chosen, own = self.spec.job_id, self.spec.ray_cluster_spec
        if self.spec.interactive:
            return chosen
        if not chosen:
            return self._unique_name(attempt, 8)
        # Ray takes an ID once, and only a new cluster with no outside store is sure to have forgotten it.
        forgotten = own is not None and own.gcs_fault_tolerance_options == FaultToleranceOptions()
        return chosen if attempt == 1 or forgotten else f"{chosen}-{attempt}"

    def _unique_name(self, attempt: int, hash_length: int) -> str:
        stem = self.name.replace(".", "-")[:_LONGEST_STEM].rstrip("-")
        return f"{stem}-{digest(self.mark(attempt), hash_length)}"

    def child_metadata(self, name: str, annotations: dict[str, str]) -> Json:
        inherited = without_tracking_marks(self.metadata.labels)
        inherited.pop(labels.CLUSTER, None)
        return {
            "name": name,
            "namespace": self.namespace,
            "labels": inherited | self.origin_labels | {labels.MANAGED_BY: labels.OPERATOR},
            "annotations": without_tracking_marks(annotations),
            "ownerReferences": [owner_reference("RayJob", self.metadata)],
        }

    @property
    def origin_labels(self) -> dict[str, str]:
        return {labels.ORIGIN_NAME: self.name, labels.ORIGIN_KIND: "RayJob"}
