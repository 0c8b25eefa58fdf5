"""The ratios to the peers, as a bar chart in SVG."""

from collections.abc import Iterable
from html import escape

from benchmarks.harness import Figure

LABELS, BARS, ROW = 430, 300, 30


def svg(figures: Iterable[Figure]) -> str:
    rows = [(f"{figure.what}, against {figure.peer}", figure.ratio) for figure in figures if figure.ratio]
    unit, height = BARS / max(ratio for _, ratio in rows), ROW * len(rows) + 40
    marks = [
        f'<text x="{LABELS - 10}" y="{y + 15}" text-anchor="end">{escape(label)}</text>'
        f'<rect x="{LABELS}" y="{y}" width="{ratio * unit:.0f}" height="20" fill="#16697a"/>'
        f'<text x="{LABELS + max(ratio, 1) * unit + 6:.0f}" y="{y + 15}">{ratio:.1f}&#215;</text>'
        for y, (label, ratio) in zip(range(10, height, ROW), rows, strict=False)
    ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{LABELS + BARS + 60}" height="{height}" role="img" '
        'font-family="sans-serif" font-size="12"><title>How many times faster than each peer</title>'
        '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(marks) + "\n"
        f'<path d="M{LABELS + unit:.0f} 4V{height - 26}" stroke="#c1440e"/>'
        f'<text x="{LABELS + unit:.0f}" y="{height - 10}" text-anchor="middle">the peer</text></svg>\n'
    )
