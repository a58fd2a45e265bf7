"""What an analysis found: sentences, tables, figures and files, for a page, a terminal or a report."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from app.base.database.engine import Record
from app.base.fields import Progress
from app.base.job_results import Block, FigureBlock, FileBlock, StudyBlock, TableBlock, TextBlock
from app.base.site import Site
from app.base.words import COMMAND_LINE, join_with_and
from app.results.data import TrackData, json_rows, load_data
from app.results.fits import shown_track
from app.results.fitting import converged, scale_data
from app.studies.records import StoredStudy
from scaling import Scale
from scaling.figures import mark_simulated, save
from scaling.tables import write_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ROWS_SHOWN = 40


@dataclass
class Findings:
    """Collects what an analysis finds. Files go into `folder`, and `blocks` lists everything in order.

    If any data was `simulated`, every table and figure is marked so.
    """

    folder: Path
    simulated: bool
    blocks: list[Block] = field(default_factory=list)

    def say(self, text: str) -> None:
        """Add a paragraph."""
        self.blocks.append(TextBlock(text=text))

    def table(self, name: str, title: str, frame: pd.DataFrame) -> None:
        """Add a table: all of it as `name.csv`, and its first rows for display."""
        write_table(frame.assign(simulated=True) if self.simulated else frame, self.folder / f"{name}.csv")
        head = frame.head(ROWS_SHOWN)
        columns, rows = list(map(str, head)), [list(row.values()) for row in json_rows(head)]
        self.blocks.append(
            TableBlock(title=title, files=[f"{name}.csv"], total=len(frame), columns=columns, rows=rows)
        )

    def figure(self, name: str, title: str, figure: "Figure") -> None:
        """Add a figure, saved as `name.svg` and `name.pdf`."""
        files = [f"{name}.svg", f"{name}.pdf"]
        if self.simulated:
            mark_simulated(figure)
        for file in files:
            save(figure, self.folder / file)
        self.blocks.append(FigureBlock(title=title, files=files))

    def study(self, name: str, text: str) -> None:
        """Add a link to the study `name`, which the analysis has made."""
        self.blocks.append(StudyBlock(name=name, text=text))

    def file(self, name: str, title: str) -> Path:
        """Add a file for download, and return the path at which the caller is to write it."""
        self.blocks.append(FileBlock(title=title, files=[name]))
        return self.folder / name


@dataclass
class AnalysisInput:
    """The study and track to analyse, who asked for it, and where to report progress."""

    site: Site
    study: StoredStudy
    track: Record
    progress: Progress
    author: str

    @cached_property
    def data(self) -> TrackData:
        """The track's data, loaded when first needed."""
        with self.site.database.read() as connection:
            return load_data(self.site, connection, self.track)

    @cached_property
    def scale(self) -> Scale:
        """A fresh fit of `data` under the study's settings, made when first needed."""
        return converged(scale_data(self.data, self.study.settings.analysis))

    def simulation_notice(self) -> str | None:
        """Return a sentence that says which of the data was simulated, or None if none was."""
        simulated = [f"the import {row.name}" for row in self.data.imports if row.simulated]
        if self.track.kind == "simulated":
            simulated.append("every participant")
        verb = "was" if len(simulated) == 1 else "were"
        return f"Not from people: {join_with_and(simulated)} {verb} simulated." if simulated else None


def analysis_input(
    site: Site, study: StoredStudy, track: str | None, progress: Progress, author: str = COMMAND_LINE
) -> AnalysisInput:
    """Prepare to analyse a study. `track` names the track, as for `shown_track`."""
    with site.database.read() as connection:
        return AnalysisInput(site, study, shown_track(connection, study.id, track), progress, author)
