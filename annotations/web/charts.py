"""The layout of line charts, which `chart.html` renders as inline SVG in the page's color scheme."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

# The plot area, in the units of the SVG's viewBox.
X_RANGE = (44, 388)
Y_RANGE = (200, 10)
COLORS = ("#0891b2", "#ea580c", "#9333ea", "#16a34a", "#db2777", "#a16207", "#64748b")
DASH_PATTERNS = ("", "7 3", "2 3", "9 3 2 3")  # Color alone must not distinguish the lines.
MAX_MARKER_COUNT = 15
MAX_INTERVAL_COUNT = 5
EPSILON = 1e-9

type Point = tuple[float, float]


@dataclass(frozen=True)
class Line:
    name: str
    points: Sequence[Point]
    color: str = ""


@dataclass(frozen=True)
class Polyline:
    """A line in SVG coordinates."""

    name: str
    color: str
    dash_pattern: str
    points: str
    markers: Sequence[Point]


class Axis:
    """A linear scale from 0 to at least `max_value`, with ticks at multiples of 1, 2 or 5 times a power of ten."""

    def __init__(self, max_value: float, output_range: tuple[int, int]) -> None:
        max_value = max_value or 1
        min_step = max_value / MAX_INTERVAL_COUNT
        magnitude = 10 ** math.floor(math.log10(min_step))
        step = next(magnitude * factor for factor in (1, 2, 5, 10) if magnitude * factor >= min_step - EPSILON)
        interval_count = max(math.ceil(max_value / step - EPSILON), 1)
        self.limit = step * interval_count
        self.output_range = output_range
        self.ticks = [(self.scale(index * step), f"{index * step:,g}") for index in range(interval_count + 1)]

    def scale(self, value: float) -> float:
        start, end = self.output_range
        return round(start + value / self.limit * (end - start), 1)


class Chart:
    """`x_max` fixes the end of the x axis, and `x_marker` adds a vertical line at that value."""

    def __init__(
        self, title: str, x_label: str, lines: Sequence[Line], x_max: float = 0, x_marker: float | None = None
    ) -> None:
        self.title = title
        self.x_label = x_label
        points = [point for line in lines for point in line.points]
        self.x_axis = Axis(x_max or max((x for x, _ in points), default=0), X_RANGE)
        self.y_axis = Axis(max((y for _, y in points), default=0), Y_RANGE)
        self.x_marker = None if x_marker is None else self.x_axis.scale(x_marker)
        self.lines = [self._build_polyline(index, line) for index, line in enumerate(lines)]

    def _build_polyline(self, index: int, line: Line) -> Polyline:
        points = [(self.x_axis.scale(x), self.y_axis.scale(y)) for x, y in line.points]
        return Polyline(
            name=line.name,
            color=line.color or COLORS[index % len(COLORS)],
            dash_pattern=DASH_PATTERNS[index % len(DASH_PATTERNS)],
            points=" ".join(f"{x},{y}" for x, y in points),
            markers=points if len(points) <= MAX_MARKER_COUNT else (),
        )
