"""Draws docs/launch.svg from the results of bench/launch.py."""

import json
from pathlib import Path

import matplotlib.pyplot as plt

ROOT = Path(__file__).parents[1]
DEVICES = {"pocl": "PoCL, 2 cores", "h100": "NVIDIA H100"}


def main():
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "clsize", "font.size": 9})
    figure, panels = plt.subplots(1, 2, figsize=(9, 5), sharey=True, layout="constrained")
    for panel, (label, title) in zip(panels, DEVICES.items(), strict=True):
        results = json.loads((ROOT / f"bench/results/launch-{label}.json").read_text())
        kernels = sorted({case.split()[0] for case in results}, reverse=True)
        for is_round, name, marker in ((True, "round sizes", "s"), (False, "awkward sizes", "o")):
            rows = [(case, row) for case, row in results.items() if row["round"] == is_round]
            panel.scatter(
                [row["speedup"]["auto"] for _, row in rows],
                [kernels.index(case.split()[0]) for case, _ in rows],
                label=name,
                marker=marker,
                s=18,
                alpha=0.75,
            )
        panel.axvline(1, color="0.3", linewidth=0.8)
        panel.set_xscale("log")
        panel.set_xticks([1, 3, 10, 30, 100], ["1x", "3x", "10x", "30x", "100x"])
        panel.set_yticks(range(len(kernels)), kernels)
        panel.set(title=title, xlabel="speed-up of auto over the driver's choice", xlim=(0.5, 250))
        panel.grid(color="0.92")
        panel.set_axisbelow(True)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    figure.savefig(ROOT / "docs/launch.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
