"""Draws the speed-ups in the JSON files of the comparison: plot.py OUT.png ROWS.json..."""

import json
import sys
from pathlib import Path
from typing import TypedDict

from matplotlib.axes import Axes
from matplotlib.figure import Figure


class Row(TypedDict):
    device: str
    job: str
    peer: str
    ours_ns: int
    theirs_ns: int


def draw(axes: Axes, device: str, rows: list[Row]) -> None:
    ratios = [row["theirs_ns"] / row["ours_ns"] for row in rows]
    bars = axes.barh([f"{row['job']}: {row['peer']}" for row in rows], ratios, color="#2a6f97")
    axes.bar_label(bars, [f"{ratio:.1f}x" for ratio in ratios], padding=3)
    axes.axvline(1, color="#999999", linewidth=1)
    axes.set_title(device, loc="left")
    axes.invert_yaxis()
    axes.margins(x=0.1, y=0.02)
    axes.spines[["top", "right"]].set_visible(False)


def main(out: str, *files: str) -> None:
    by_device: dict[str, list[Row]] = {}
    for file in files:
        for row in json.loads(Path(file).read_text(encoding="utf-8")):
            if "608x352" not in row["job"]:  # it tells the same story as 640x360
                by_device.setdefault(row["device"], []).append(row)
    counts = [len(rows) for rows in by_device.values()]
    figure = Figure(figsize=(10, 1.4 + 0.3 * sum(counts)), layout="constrained")
    panels = figure.subplots(len(counts), sharex=True, squeeze=False, height_ratios=counts)
    for (device, rows), (axes,) in zip(by_device.items(), panels):
        draw(axes, device, rows)
    panels[-1][0].set_xlabel("the peer's time over eglpipe's")
    figure.savefig(out, dpi=90)


if __name__ == "__main__":
    main(*sys.argv[1:])
