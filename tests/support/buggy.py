"""`kudo` with two bugs, for as long as a file exists. Its first argument is that file."""

import sys
from pathlib import Path

from kudo_py.cli import main
from kudo_py.controller.context import plan_run_sync
from kudo_py.controller.typed import objects

if __name__ == "__main__":
    switch = Path(sys.argv.pop(1))

    def buggy(function):
        def call(*arguments, **options):
            if switch.exists():
                raise KeyError("half-of-a-passw")
            return function(*arguments, **options)

        return call

    # This one comes after the reconcile has written its status.
    plan_run_sync.delete_surplus = buggy(plan_run_sync.delete_surplus)
    objects.status_of = buggy(objects.status_of)
    main()
