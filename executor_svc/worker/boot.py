"""The script that the target's interpreter starts.

It loads our two packages by their paths. Adding their parent folder to `sys.path` would let our
site-packages shadow the library under test.
"""

import importlib
import importlib.util
import os
import sys


def _load(package: str, root: str) -> None:
    folder = os.path.join(root, package)
    spec = importlib.util.spec_from_file_location(
        package, os.path.join(folder, "__init__.py"), submodule_search_locations=[folder]
    )
    assert spec and spec.loader
    sys.modules[package] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[package])


def main() -> None:
    if sys.version_info < (3, 9):  # noqa: UP036
        sys.exit("It is older than Python 3.9.")
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if entry not in ("", here, os.path.realpath(here))]
    for package in ("deeprel", "executor_svc"):
        _load(package, os.path.dirname(os.path.dirname(here)))
    importlib.import_module("executor_svc.worker.zygote").main(int(sys.argv[1]))


if __name__ == "__main__":
    main()
