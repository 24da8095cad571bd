"""Starts pointkit-visualize, whose files the wheel carries beside this one."""

import os
import runpy
import sys
from pathlib import Path


def main() -> None:
    # It calls the other commands, which pip has put beside it. That folder need not be on the PATH.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.argv[0]).resolve().parent), *os.get_exec_path()])
    runpy.run_path(str(Path(__file__).parent / "share" / "visualize.py"), run_name="__main__")
