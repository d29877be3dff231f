"""The plot of speed against the number of workers."""

from pathlib import Path

from bench import Section


def draw(section: Section, paths: list[Path]) -> None:
    from matplotlib.figure import Figure  # slow to load

    figure = Figure(figsize=(6.5, 4), layout="constrained")
    axes = figure.subplots()
    counts = list(next(iter(section.curves.values())))
    axes.plot(counts, [count / counts[0] for count in counts], color="#999999", linestyle="--", label="linear")
    for label, curve in section.curves.items():
        axes.plot(counts, [curve[counts[0]].seconds / curve[n].seconds for n in counts], marker="o", label=label)
    axes.set(title=section.title, xlabel="Workers", ylabel=f"Times as fast as {counts[0]} workers", xticks=counts)
    axes.set_ylim(bottom=0)
    axes.legend(frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
    for path in paths:
        figure.savefig(path, dpi=130)
