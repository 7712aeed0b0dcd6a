"""`python3 tests/bench` runs the benchmarks on what is already built. It needs only the standard library."""
import runpy
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent))
runpy.run_module("suite", run_name="__main__")
