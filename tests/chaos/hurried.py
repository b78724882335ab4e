"""`kudo` with a short Lease and little patience for a silent watch, so that faults can be dense.

Its first argument lists the sabotages to commit, with commas: each is `NAME` or `NAME=INSTANCE`.
"""

import os
import sys
import time
from unittest.mock import patch

from kudo_py.cli import main
from kudo_py.controller.process.kopf_adapter import host
from kudo_py.kube import lease, watch
from tests.chaos import sabotage

SLOWNESS = "CHAOS_SLOWNESS"
"""The variable that gives it, if it has been measured already."""
_MAX_SLOWNESS = 4


def slowness():
    """How many times longer work takes than on an idle machine."""
    began, used = time.monotonic(), time.process_time()
    while time.process_time() - used < 0.1:
        pass
    return min((time.monotonic() - began) / 0.1, _MAX_SLOWNESS)


def hurry(unit):
    """With a unit of a second on a busy machine, no leader would last long enough to do a thing."""
    usual_settings = host.settings

    def settings(*arguments, **options):
        chosen = usual_settings(*arguments, **options)
        chosen.watching.inactivity_timeout = 4 * unit
        return chosen

    patch.object(host, "settings", settings).start()
    patch.object(watch, "_SILENCE_SECONDS", 4 * unit).start()
    patch.multiple(
        lease,
        DURATION_SECONDS=round(4 * unit),
        _ACTING_SECONDS=2.8 * unit,
        RENEWAL_SECONDS=0.5 * unit,
    ).start()


if __name__ == "__main__":
    hurry(float(os.environ.get(SLOWNESS) or slowness()))
    for order in filter(None, sys.argv.pop(1).split(",")):
        sabotage.commit(*order.split("="))
    main()
