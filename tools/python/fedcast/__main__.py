"""The `fedcast` command of a wheel: the program, with this interpreter for Python's jobs."""

import os
import signal
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "_runtime", "bin", "fedcast")
    if not os.path.exists(program):
        sys.exit("fedcast: this package has no program: install it from the root of the checkout")
    # Python ignores these, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    if not os.environ.get("FEDCAST_PYTHON"):
        os.environ["FEDCAST_PYTHON"] = sys.executable
    os.execv(program, ["fedcast", *sys.argv[1:]])


if __name__ == "__main__":
    main()
