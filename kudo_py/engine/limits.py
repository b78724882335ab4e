"""Bounds that keep an Instance, with its status, under the 1.5 MiB that etcd stores."""

MOST_OBJECTS = 2000
MOST_STEPS = 1000
LONGEST_PLAN_NAME = 200
MOST_PARAMETER_BYTES = 384 * 1024
DEEPEST_VALUE = 100
LONGEST_MESSAGE = 1500
MOST_INPUT_BYTES = 8 * 1024
MOST_ITEMS = 500
MOST_ITEM_BYTES = 32 * 1024
MOST_COMMAND_BYTES = 64 * 1024
MOST_STEP_LOG_BYTES = 4 * 1024
MOST_PLAN_LOG_BYTES = 16 * 1024
MOST_LOG_BYTES = 64 * 1024
MOST_OUTPUT_BYTES = 16 * 1024
MOST_OUTPUTS_BYTES = 64 * 1024
HISTORY = 10
REVISIONS = 10
MOST_REVISION_BYTES = 128 * 1024
TRIALS = 10
MOST_TRIAL_BYTES = 32 * 1024
MOST_SCHEDULES = 50
FINISHED_PLAN_RUNS = 20
REMEMBERED_REQUESTS = 500

TOO_MANY_OBJECTS = (
    f"An Instance can have at most {MOST_OBJECTS} objects. Split it into several Instances."
)


def clipped(message: str) -> str:
    """Keeps both ends, since an error often ends with what to do."""
    if len(message) <= LONGEST_MESSAGE:
        return message
    return f"{message[: LONGEST_MESSAGE - 305]} ... {message[-300:]}"
