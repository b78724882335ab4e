"""The limits of one rendering, which covers all the templates of one task together."""

MIB = 2**20

CPU_SECONDS = 5.0
CHART_CPU_FACTOR = 4
"""How much more CPU a chart gets, since it is a whole application and may generate RSA keys."""
MEMORY_BYTES = 512 * MIB
OUTPUT_BYTES = 8 * MIB
OBJECTS = 2000
LOOKUPS = 100
"""The most distinct calls of a chart's `lookup`. Each takes another run of helm."""
LOOKUP_BYTES = 4 * MIB
WORKERS = 4
WALL_SECONDS = 120.0
"""The time limit for a worker that is stopped or starved. Templates cannot sleep."""

_CHECK_LOOPS = "Look for a loop, a range or a repetition that is larger than intended."
TOO_MUCH_MEMORY = f"rendering needs more than {MEMORY_BYTES // MIB} MiB of memory. {_CHECK_LOOPS}"
TOO_MUCH_OUTPUT = (
    f"the output is larger than the limit of {OUTPUT_BYTES // MIB} MiB. {_CHECK_LOOPS}"
)
TOO_MANY_OBJECTS = f"the output has more than the limit of {OBJECTS} objects. {_CHECK_LOOPS}"
TOO_DEEP = (
    "this nests too deeply. Look for a macro, an include or an import that leads back to itself."
)


def too_slow(cpu_seconds: float) -> str:
    return f"rendering took more than the limit of {cpu_seconds:g} s of CPU time. {_CHECK_LOOPS}"
