"""Started by the runtime as: python __main__.py GREETING FOLDER run|debug FILE..."""

import importlib
import os
import sys
import types

if sys.version_info < (3, 9):  # noqa: UP036
    sys.exit("fedcast needs Python 3.9 or later: name one in FEDCAST_PYTHON")

here = os.path.dirname(os.path.realpath(__file__))
if sys.path and os.path.realpath(sys.path[0]) == here:
    del sys.path[0]

# These files are the runtime's own. A name of their own keeps them apart from any fedcast package
# that the interpreter has, which may be of another release.
package = sys.modules["_fedcast"] = types.ModuleType("_fedcast")
package.__path__ = [os.path.dirname(here)]
if __name__ == "__main__":
    importlib.import_module("_fedcast._child.serving").main(sys.argv[1:])
else:  # In a process that users' code has started with multiprocessing.
    importlib.import_module("_fedcast._child.code").offer_fedcast()
