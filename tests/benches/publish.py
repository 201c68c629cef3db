"""Puts the benchmark's rows into docs/performance.md, and draws each table's chart.

Usage: python publish.py [--check | OUTPUT_OF_THE_BENCHMARK]
"""

import math
import re
import sys
from dataclasses import dataclass
from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parents[2] / "docs"
PAGE = DOCS / "performance.md"
ROW = re.compile(r"\| (.+) \| [\d.]+ (.+) \| [\d.]+ \2, (.+) \| ([\d.]+) \| (.+) \|")
COLOURS = {"met": "#0072b2", "MISSED": "#d55e00", "none": "#999999"}
PLOT, LINE, TOP = 380, 20, 46


@dataclass
class Row:
    label: str
    # Both are factors by which tensorpen is better than the baseline.
    lead: float
    target: float | None
    verdict: str

    @staticmethod
    def parse(line: str) -> "Row | None":
        match = ROW.fullmatch(line)
        if not match:
            return None
        name, unit, baseline, ratio, target = match.groups()
        power = 1 if unit.endswith("/s") else -1
        bound = re.search(r"([\d.]+):", target)
        label = f"{name} / {baseline}".replace("`", "")
        wanted = float(bound[1]) ** power if bound else None
        return Row(label, max(float(ratio), 1e-4) ** power, wanted, target.split()[-1])


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def chart(rows: list[Row]) -> str:
    powers = [math.log2(value) for row in rows for value in (row.lead, row.target or 1)]
    low, high = math.floor(min(-1, *powers)), math.ceil(max(1, *powers))
    labels = max(520, 6 * max(len(row.label) for row in rows))

    def place(factor: float) -> float:
        return labels + (math.log2(factor) - low) / (high - low) * PLOT

    width, height = labels + PLOT + 30, TOP + LINE * len(rows) + 8
    parts = [box(0, 0, width, height, "#ffffff"), box(396, 8, 2, 14, "#000000")]
    parts.append(text(404, 20, "target"))
    for index, words in enumerate(["target met", "target missed", "no target"]):
        x = 12 + 128 * index
        parts += [box(x, 9, 12, 12, list(COLOURS.values())[index]), text(x + 18, 20, words)]
    parts += [
        text(place(1) - 8, 20, "\u2190 worse", "end"),
        text(place(1) + 8, 20, "better \u2192"),
    ]
    for power in range(low, high + 1):
        x, colour = place(2.0**power), "#dddddd" if power else "#555555"
        parts.append(box(x - 0.5, TOP - 2, 1, height - TOP, colour))
        parts.append(text(x, TOP - 7, f"{2 ** abs(power)}\u00d7", "middle"))
    for index, row in enumerate(rows):
        y, (start, end) = TOP + LINE * index, sorted([place(1), place(row.lead)])
        parts.append(text(labels - 10, y + 14, row.label, "end"))
        parts.append(box(start, y + 4, max(end - start, 2), 12, COLOURS[row.verdict]))
        if row.target:
            parts.append(box(place(row.target) - 1, y + 2, 2, 16, "#000000"))
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}"'
    return "\n".join([f'{opening} font-family="sans-serif" font-size="11">', *parts, "</svg>\n"])


def charts(page: str) -> dict[Path, str]:
    """A section's chart is the image that it shows."""
    drawn = {}
    for section in page.split("\n## "):
        if rows := [row for line in section.splitlines() if (row := Row.parse(line))]:
            (name,) = re.findall(r"\]\((charts/.+\.svg)\)", section)
            drawn[DOCS / name] = chart(rows)
    return drawn


def with_results(page: str, results: str) -> str:
    new = {row.label: line for line in results.splitlines() if (row := Row.parse(line))}
    lines = [
        new.pop(row.label, line) if (row := Row.parse(line)) else line for line in page.split("\n")
    ]
    if new:
        sys.exit(f"add these rows to a table of {PAGE.name} first:\n" + "\n".join(new.values()))
    return "\n".join(lines)


def main(arguments: list[str]) -> None:
    page = PAGE.read_text("utf-8")
    if arguments == ["--check"]:
        for path, drawing in charts(page).items():
            if not path.exists() or path.read_text("utf-8") != drawing:
                sys.exit(f"{path.name} does not show its table: run tests/benches/publish.py")
        return
    for name in arguments:
        page = with_results(page, Path(name).read_text("utf-8"))
    PAGE.write_text(page, "utf-8")
    for path, drawing in charts(page).items():
        path.write_text(drawing, "utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
