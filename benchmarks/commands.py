"""Wall time of each command in a fresh process, at the usual size and at ten times that.

python -m benchmarks.commands [--rows 1000] [--repeats 3] [--only TEXT]
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.data import keel
from boundkit.verify.suite import THOROUGH

CLAIM = "def claim_{0}(run):\n    return run.train_errors / run.n + (5 + {0}) * (run.dim / run.n) ** 0.5\n"
BOUND = "bound cvar_margin beta=0.8 cvar=-0.1 radius=1 delta=0.05"
READ = "from pathlib import Path; from boundkit.cli.files.dataset import *; read_dataset(Path('{}'), ReadOptions())"


def cases(folder: Path, rows: int) -> dict[str, list[str]]:
    """Python's arguments for each case. The files that they need are written to `folder`."""
    X, y = keel("magic")
    table = pd.DataFrame(X).add_prefix("x").assign(label=np.where(y > 0, "hadron", "gamma"))
    lines = {"--help": "--help", "bound, evaluate": f"{BOUND} n=1e5", "bound, invert": f"{BOUND} target=0.25"}
    for n in (rows, 10 * rows):
        table.sample(n, random_state=0).to_csv(folder / f"{n}.csv", index=False)
        lines |= {f"{command}, {n:,} rows of magic": f"{command} {n}.csv" for command in ("certify", "plan")}
    for count in (1, 10):
        (folder / f"claims{count}.py").write_text("".join(map(CLAIM.format, range(count))))
        lines[f"verify, a file of {count}"] = f"verify claims{count}.py"
    lines |= {
        "verify": "verify",
        f"verify --thorough, {THOROUGH} times the trials": "verify --thorough",
        "demo": "demo",
    }
    found = {"import boundkit": ["-c", "import boundkit"]}
    found |= {name: ["-m", "boundkit", *line.split()] for name, line in lines.items()}
    for n in (100 * rows, 1000 * rows):
        table.sample(n, replace=True, random_state=0).to_csv(folder / f"{n}.csv", index=False)
        found[f"read a CSV file of {n:,} x 11"] = ["-c", READ.format(f"{n}.csv")]
    return found


def seconds(arguments: list[str], folder: Path) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1000, help="the usual size, at most 1,900")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each case that takes under ten seconds")
    parser.add_argument("--only", default="", help="keep the cases with this text in their name")
    settings = parser.parse_args()
    print("| Command | Median seconds | Runs |\n|---|---:|---:|")
    with tempfile.TemporaryDirectory() as name:
        for case, arguments in cases(Path(name), settings.rows).items():
            if settings.only in case:
                times = [seconds(arguments, Path(name))]
                times += [seconds(arguments, Path(name)) for _ in range(settings.repeats - 1) if times[0] < 10]
                print(f"| {case} | {statistics.median(times):.2f} | {len(times)} |", flush=True)


if __name__ == "__main__":
    main()
