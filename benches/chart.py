"""The chart of time against p, which `peers.py chart` measures."""

from matplotlib.figure import Figure

COLOURS = {"leaps": "#767676", "lmSubsets": "#D55E00", "fastsubsets": "#0072B2"}


def draw(curves, file):
    """`curves` has the seconds at each p, by the name of the tool."""
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.items():
        if curve:
            colour = COLOURS[name]
            axes.plot(list(curve), list(curve.values()), "o-", color=colour, markersize=4)
            end = max(curve.items())
            axes.annotate(name, end, (0, 7), textcoords="offset points", ha="center", color=colour)
    axes.set(yscale="log", xlabel="candidate columns, p")
    axes.margins(x=0.08, y=0.1)
    axes.yaxis.set_major_formatter(lambda s, _: f"{s:g} s" if s >= 1 else f"{1000 * s:g} ms")
    axes.minorticks_off()
    axes.grid(axis="y", color="0.9")
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title("Time to prove the best model of every size", loc="left", pad=20)
    setting = "One thread; 1,000 rows; independent columns, half of which matter"
    axes.text(0, 1.025, setting, transform=axes.transAxes, size=9, color="0.35")
    figure.savefig(file, dpi=150)
