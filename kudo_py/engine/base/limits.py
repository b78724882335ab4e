"""Bounds that keep an Instance, with its status, under the 1.5 MiB that etcd stores."""

MAX_OBJECTS = 2000
MAX_IMPORTS = 32
MAX_VALIDATIONS = 64
MAX_STEPS = 1000
MAX_PLAN_NAME_LENGTH = 200
MAX_PARAMETER_BYTES = 384 * 1024
MAX_VALUE_DEPTH = 100
MAX_MESSAGE_LENGTH = 1500
MAX_INPUT_BYTES = 8 * 1024
MAX_ITEMS = 500
MAX_ITEM_BYTES = 32 * 1024
MAX_COMMAND_BYTES = 64 * 1024
MAX_STEP_LOG_BYTES = 4 * 1024
MAX_PLAN_LOG_BYTES = 16 * 1024
MAX_LOG_BYTES = 64 * 1024
MAX_OUTPUT_BYTES = 16 * 1024
MAX_OUTPUTS_BYTES = 64 * 1024
MAX_HISTORY = 10
MAX_REVISIONS = 10
MAX_REVISION_BYTES = 128 * 1024
MAX_UNFINISHED_REVISIONS = 10
MAX_UNFINISHED_REVISION_BYTES = 32 * 1024
MAX_SCHEDULES = 50
MAX_FINISHED_PLAN_RUNS = 20
MAX_SPENT_REQUESTS = 500

TOO_MANY_OBJECTS = (
    f"An Instance can have at most {MAX_OBJECTS} objects. Split it into several Instances."
)


def clipped(message: str) -> str:
    """Shorten a message in the middle, since an error often ends with what to do."""
    if len(message) <= MAX_MESSAGE_LENGTH:
        return message
    return f"{message[: MAX_MESSAGE_LENGTH - 305]} ... {message[-300:]}"
