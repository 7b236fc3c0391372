"""Time the command from start to exit on small and large files: python benches/command.py

Target: about a second on a small file.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

REPEATS = 3


def table(n, p):
    X = np.random.default_rng(0).normal(size=(n, p)).round(6)
    X[:, 0] = X[:, :5].sum(axis=1).round(6)
    return pl.DataFrame(X, ["y", *(f"x{j}" for j in range(1, p))], orient="row")


def report(case, *arguments):
    """The least time of a few runs. Windows does not count the CPU time of a child."""
    walls, cpus = [], []
    for _ in range(REPEATS):
        started, cpu = time.perf_counter(), sum(os.times()[2:4])
        subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
        walls.append(time.perf_counter() - started)
        cpus.append(sum(os.times()[2:4]) - cpu)
    print(f"{case:42}{min(walls):8.2f}{min(cpus):8.2f}", flush=True)


def main():
    print(f"{'case':42}{'wall s':>8}{'CPU s':>8}")
    command = "-m", "fastsubsets"
    report("--help", *command, "--help")
    with TemporaryDirectory() as folder:
        for n, p in ((50, 8), (10**6, 20)):
            data, csv, parquet = table(n, p), Path(folder, "a.csv"), Path(folder, "a.parquet")
            data.write_csv(csv)
            data.write_parquet(parquet)
            for file in (csv, parquet):
                report(f"best, {n:,} x {p}, {file.suffix[1:]}", *command, "best", file, "y ~ .")
            script = (
                "import sys, pandas, fastsubsets;"
                "print(fastsubsets.best_subsets('y ~ .', pandas.read_csv(sys.argv[1])).summary())"
            )
            report("  the same by a script with read_csv", "-c", script, csv)


if __name__ == "__main__":
    main()
