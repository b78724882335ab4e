"""`kudo` with a clock that tests can put forward. Its first argument is the file of the offset."""

import sys
import time
from pathlib import Path

from kudo_py.cli import main
from kudo_py.controller.runtime import clock

if __name__ == "__main__":
    offset = Path(sys.argv.pop(1))
    clock.seconds = lambda: time.time() + float(offset.read_text())
    main()
