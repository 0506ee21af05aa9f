"""What an experiment returns: a table, and the means to draw its figure."""

from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

from cnmd.files.disk import write_durably

Row = list[str | int | float]
Axes = Any
"""Matplotlib's, which is an extra and is imported only to draw."""


class Table(NamedTuple):
    title: str
    columns: list[str]
    rows: list[Row]
    notes: list[str]

    def value(self, row: str, column: str) -> Any:
        """The cell in the row that starts with `row`."""
        return {cells[0]: cells for cells in self.rows}[row][self.columns.index(column)]


class Report(NamedTuple):
    table: Table
    panels: list[Callable[[Axes], None]]

    def save_figure(self, path: Path) -> None:
        from matplotlib import rc_context
        from matplotlib.figure import Figure

        columns = len(self.panels) if len(self.panels) <= 3 else (len(self.panels) + 1) // 2
        rows = -(-len(self.panels) // columns)
        picture = BytesIO()
        with rc_context({"font.size": 8, "axes.titlesize": 9, "legend.frameon": False}):
            size = (3.3 * max(columns, 1.6), 2.9 * rows)
            figure = Figure(figsize=size, dpi=90, layout="constrained")
            for index, draw in enumerate(self.panels):
                draw(figure.add_subplot(rows, columns, index + 1))
            figure.savefig(picture, format=path.suffix[1:].lower())
        write_durably(path, picture.getvalue())


def bars(table: Table, column: str, log: bool = False) -> Callable[[Axes], None]:
    """A panel that shows one column of a table."""

    def draw(axes: Axes) -> None:
        names = [str(row[0]) for row in table.rows]
        drawn = axes.barh(names, [table.value(name, column) for name in names], log=log)
        axes.bar_label(drawn, padding=2)
        axes.margins(x=0.2)
        axes.invert_yaxis()
        axes.set_title(column)

    return draw
