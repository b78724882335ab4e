"""The findings of a migration check, and a prediction of what each Instance will run next.

The prediction uses the controller's own decision functions.
"""

from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum

from kudo_py.api.instance import Instance
from kudo_py.api.progress import State
from kudo_py.engine.kudo_compat import migration
from kudo_py.engine.scheduling.cleanup_spec import cleanup_target
from kudo_py.engine.scheduling.decide import decide
from kudo_py.engine.scheduling.proposals import DecisionInputs
from kudo_py.engine.spec.desired_state import DesiredState, with_recorded_digest

_ANY_TIME = datetime.fromtimestamp(0, UTC)


class FindingCategory(StrEnum):
    """The headings of the report. Those that need action come last, nearest to the prompt."""

    RUNS = "Plans that will run"
    CONVERTED = "Removed API versions that are converted, with no edit"
    FAILED = "Plans that stay failed, until `kudo plan trigger` or a change of spec"
    UNSERVED = "API versions that are not served and have no successor; edit the template"
    BROKEN = "Packages with mistakes, which fail the plans that meet them"
    CLASHES = (
        "Objects of one name that Instances cannot share, which block the plan that meets them"
    )
    HELD = "Instances that are not taken over until this is fixed"
    POD_SECURITY = "Instances whose new pods must meet the `restricted` pod standard"
    RIGHTS = "Instances that need the add-on deploy/kudo-compatible; apply it first"


@dataclass(frozen=True)
class MigrationFinding:
    category: FindingCategory
    subject: str
    detail: str


def subject_of(instance: Instance) -> str:
    return f"instance {instance.metadata.namespace}/{instance.metadata.name}"


def with_migrated_status(instance: Instance, desired: DesiredState) -> Instance:
    """Return the Instance with the status that the controller will convert KUDO's to."""
    if not migration.needs_migration(instance.status):
        return instance
    return instance.replace(status=migration.migrated_status(instance, desired, _ANY_TIME))


def predict_next_plan(instance: Instance, desired: DesiredState) -> MigrationFinding | None:
    """Return the plan that a migrated Instance will run or that stays failed, if there is one."""
    parsed_version, desired = desired.parsed_version, with_recorded_digest(desired, instance)
    if instance.deleting:
        inputs = DecisionInputs(cleanup_target(instance, parsed_version))
    else:
        inputs = DecisionInputs(desired, desired, [desired])
    status = decide(instance, inputs, _ANY_TIME)
    if run := status.active_run:
        verb = "resumes" if run == instance.status.active_run else "starts"
        return MigrationFinding(
            FindingCategory.RUNS, subject_of(instance), f'plan "{run.plan}" {verb}'
        )
    if status.attempted and status.attempted.failure:
        plan, failure = status.attempted.remaining[0], status.attempted.failure
    elif status.run and status.run.status is State.FATAL_ERROR:
        plan, failure = status.run.plan, status.run.message
    else:
        return None
    return MigrationFinding(
        FindingCategory.FAILED, subject_of(instance), f'plan "{plan}": {failure}'
    )
