"""The exact searches beside R's leaps and lmSubsets: ./run python benches/peers.py [SUITE ...]

A ratio is the peer's time over ours on one thread, for the whole call from arrays in memory to the
subsets and their RSS. Each side is timed by its own clock, and a short call is repeated for its
best time. Where the answers differ, numpy refits both. Run it on an idle machine with two cores.

suites:
  sizes      the best model of every size, beside lmSubsets_fit
  small      the same up to a small size, beside the faster of regsubsets and lmSubsets_fit
  criterion  the best model by AIC or BIC, beside lmSelect_fit
  leaps      the best model of every size, beside regsubsets
  threads    two threads beside one, on searches of a second or more
  frontier   problems beyond the peers, on two threads for at most a minute each
  chart      time against p beside both peers, at the first seed; it is run only when named

The peers need R, with install.packages(c("leaps", "lmSubsets")). One that is missing is left out.
"""

import argparse
import warnings
from functools import partial
from itertools import count, product
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import fastsubsets as fs
import problems
import r_peers
from fastsubsets import _core
from measure import Table, best_time, duration, figure, machine
from problems import Case

# fmt: off
CASES = {
    "sizes": [
        Case("paper", 50), Case("noise", 50), Case("chain", 55), Case("short", 50),
        Case("factors", 55), Case("innsbruck", 41), Case("ozone", 44), Case("ozone", 54),
    ],
    "small": [
        Case("diabetes", 64, 8), Case("ozone", 54, 8), Case("tecator", 100, 5),
        Case("chain", 100, 5), Case("wide", 200, 4),
    ],
    "criterion": [
        Case("ozone", 54, criterion="bic"), Case("chain", 60, criterion="bic"),
        Case("ozone", 54, criterion="aic"), Case("noise", 55, criterion="aic"),
        Case("factors", 70, criterion="aic"), Case("paper", 100, criterion="aic"),
    ],
    "leaps": [Case("paper", 35), Case("chain", 35), Case("innsbruck", 41)],
    # Each of these grows until it takes one thread a second.
    "threads": [
        Case("paper", 90), Case("chain", 65), Case("short", 60),
        Case("chain", 100, criterion="bic"), Case("wide", 500, 4),
    ],
    "frontier": [
        Case("paper", 80), Case("chain", 75), Case("noise", 120), Case("diabetes", 64),
        Case("tecator", 100, 7), Case("wide", 1000, 4), Case("paper", 200, criterion="bic"),
    ],
}
# fmt: on
PEERS = {
    "sizes": ["lmSubsets"],
    "small": ["lmSubsets", "regsubsets"],
    "criterion": ["lmSelect"],
    "leaps": ["regsubsets"],
}
TIME_LIMIT = 60


class Run(NamedTuple):
    seconds: float
    models: list
    nodes: int
    gap: float


class Ratio(NamedTuple):
    value: float
    is_lower_bound: bool = False

    def __str__(self):
        return f"{'> ' * self.is_lower_bound}{figure(self.value)}"


def time_ours(case, X, y, level, threads=1, time_limit=TIME_LIMIT):
    search = partial(fs.select, criterion=case.criterion) if case.criterion else fs.best_subsets

    def call():
        fit = search(
            X, y, max_size=case.max_size, threads=threads, time_limit=time_limit, progress=False
        )
        return fit, [(model.terms, model.rss) for model in fit.models]

    _core.use_simd(level)
    seconds, (fit, models) = best_time(call)
    return Run(seconds, [terms for terms, _ in models], fit.nodes, fit.gap)


def time_peers(methods, case, X, y, given, notes):
    """The timing of each peer that runs. One that is already slower than another is stopped."""
    timings, cap = [], given.cap
    for method in methods:
        has_radius = r_peers.PACKAGES[method] == "lmSubsets"
        for radius in given.radius if has_radius else given.radius[:1]:
            try:
                timing = r_peers.time_peer(method, X, y, cap, case.max_size, case.criterion, radius)
            except r_peers.PeerError as error:
                notes.append(f"{case}: {error}")
            else:
                timings.append(timing)
                cap = min(cap, timing.seconds + 1)  # The second leaves room for repeats.
    return timings


def chosen(suite, given, notes):
    """Each case and seed that was asked for and has its data."""
    for case, seed in product(CASES[suite], given.seeds):
        if given.only and not any(text in str(case) for text in given.only):
            continue
        if case.family in problems.REAL and given.data is None:
            notes.append(f"{case}: skipped, as it needs --data (see --help)")
        else:
            yield case, seed


def summaries(ratios):
    """The geometric mean and the worst case."""
    mean = geometric_mean(ratio.value for ratio in ratios)
    return Ratio(mean, any(ratio.is_lower_bound for ratio in ratios)), min(ratios)


def against_peers(suite, given, notes):
    widths = {"case": -24, "seed": 4, "peer": -10, "its time": 9}
    for level in given.simd:
        widths |= {f"ours, {level}": 9, f"nodes, {level}": 11, f"ratio, {level}": 8}
    table, rows = Table(suite, widths | {"answers": -10}), []
    for case, seed in chosen(suite, given, notes):
        X, y = case.data(seed, given.data)
        runs = [time_ours(case, X, y, level) for level in given.simd]
        timings = time_peers(PEERS[suite], case, X, y, given, notes)
        answered = [timing for timing in timings if timing.models is not None]
        differences = [
            f"{case}, seed {seed}, {timing.method}, {sentence}"
            for timing, run in product(answered, runs)
            for sentence in r_peers.disagreements(X, y, run.models, timing.models, case.criterion)
        ]
        notes += differences
        verdict = "DIFFER" if differences else "same" if answered else "unchecked"
        peer, ratios = ["none", ""], [""] * len(runs)
        if any(run.gap for run in runs):
            verdict = "UNPROVEN"
            notes.append(f"{case}, seed {seed}: ours did not finish, and is in no summary")
        elif timings:
            method, seconds, models = min(timings, key=lambda timing: timing.seconds)
            peer = [method, "> " * (models is None) + duration(seconds)]
            rows.append(ratios := [Ratio(seconds / run.seconds, models is None) for run in runs])
        ours = [(duration(r.seconds), f"{r.nodes:,}", q) for r, q in zip(runs, ratios, strict=True)]
        table.row(case, seed, *peer, *(cell for cells in ours for cell in cells), verdict)
    if rows:
        by_level = [summaries(ratios) for ratios in zip(*rows, strict=True)]
        for place, name in enumerate(["geometric mean", "worst case"]):
            cells = (cell for summary in by_level for cell in ("", "", summary[place]))
            table.row(name, "", "", "", *cells)


def threads(suite, given, notes):
    widths = {"case": -24, "seed": 4, "SIMD": -6, "one thread": 9, "nodes": 11, "two threads": 9}
    table, ratios = Table(suite, widths | {"their nodes": 11, "ratio": 5, "answers": -7}), []
    for (case, seed), level in product(chosen(suite, given, notes), given.simd):
        while (one := time_ours(case, *case.data(seed), level)).seconds < 1:
            case = case._replace(p=round(case.p * (1.2 if case.max_size else 1.05)))
        two = time_ours(case, *case.data(seed), level, threads=2)
        ratios.append(Ratio(one.seconds / two.seconds))
        cells = (cell for run in (one, two) for cell in (duration(run.seconds), f"{run.nodes:,}"))
        verdict = "UNPROVEN" if one.gap else "same" if one.models == two.models else "DIFFER"
        table.row(case, seed, level, *cells, ratios[-1], verdict)
    if ratios:
        for name, ratio in zip(["geometric mean", "worst case"], summaries(ratios), strict=True):
            table.row(name, *[""] * 6, ratio)


def frontier(suite, given, notes):
    widths = {"case": -24, "seed": 4, "SIMD": -6, "two threads": 9, "nodes": 13, "result": -20}
    table = Table(suite, widths)
    for (case, seed), level in product(chosen(suite, given, notes), given.simd):
        run = time_ours(case, *case.data(seed, given.data), level, threads=2)
        verdict = f"UNPROVEN, gap {run.gap:.2g}" if run.gap else "proven"
        table.row(case, seed, level, duration(run.seconds), f"{run.nodes:,}", verdict)


def chart(suite, given, notes):
    """Each tool takes ever more columns of the `paper` family, until it passes the cap."""
    from chart import draw

    names = {"regsubsets": "leaps", "lmSubsets": "lmSubsets", None: "fastsubsets"}
    curves = {name: {} for name in names.values()}
    table, running = Table(suite, {"p": 3} | dict.fromkeys(curves, 9)), dict(names)
    for p in count(10, 5):
        case = Case("paper", p)
        X, y = case.data(given.seeds[0])
        for method, name in list(running.items()):
            if method:
                timings = time_peers([method], case, X, y, given, notes)
                times = [timing.seconds for timing in timings if timing.models]
            else:
                run = time_ours(case, X, y, given.simd[0], time_limit=given.cap)
                times = [] if run.gap else [run.seconds]
            if times:
                curves[name][p] = min(times)
            else:
                del running[method]
        if not running:
            break
        table.row(p, *(duration(curve[p]) if p in curve else "" for curve in curves.values()))
    draw(curves, given.chart)
    notes.append(f"The chart is in {given.chart}")


SUITES = dict.fromkeys(PEERS, against_peers) | {"threads": threads, "frontier": frontier}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=problems.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add, levels = parser.add_argument, _core.simd_levels()
    add("suites", nargs="*", metavar="SUITE", default=list(SUITES))
    add("--seeds", nargs="+", type=int, default=[0], metavar="N", help="by default, 0")
    add("--only", nargs="+", metavar="TEXT", help="the cases whose names hold one of these")
    add("--simd", nargs="+", choices=levels, default=levels[:1], help="by default, the widest")
    add("--data", type=Path, metavar="FOLDER", help="where the four files of real data are")
    add(
        "--cap",
        type=float,
        default=20,
        metavar="SECONDS",
        help="stop a peer then (by default, 20); its ratio is a lower bound, marked >",
    )
    add(
        "--radius",
        nargs="+",
        default=[r_peers.RADIUS],
        metavar="SHARE",
        help="lmSubsets's pradius as a share of p, or `default` for its own; of several, the "
        f"fastest counts (by default {r_peers.RADIUS}, which in trials beat its own)",
    )
    add(
        "--chart",
        type=Path,
        default=Path(__file__).parents[1] / "docs" / "time-against-p.png",
        metavar="FILE",
        help="by default, docs/time-against-p.png",
    )
    given, suites = parser.parse_args(), SUITES | {"chart": chart}
    if not set(given.suites).issubset(suites):
        parser.error(f"the suites are {', '.join(suites)}")
    for family in problems.REAL if given.data else ():
        if not (given.data / f"{family}.csv").is_file():
            parser.error(f"{given.data} has no {family}.csv")
    warnings.simplefilter("ignore", UserWarning)  # The advice on long searches and large models.
    print(f"{machine()}; {r_peers.versions()}; pradius {' or '.join(given.radius)}")
    for suite in given.suites:
        suites[suite](suite, given, notes := [])
        print(*(f"\n- {note}" for note in dict.fromkeys(notes)), sep="", end="\n" if notes else "")


if __name__ == "__main__":
    main()
