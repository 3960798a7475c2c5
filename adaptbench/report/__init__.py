"""What a report is made of, for a task's own sections."""

from adaptbench.report.chart import Axis, Chart, Facet, Series
from adaptbench.report.document import Block, Column, Entry, Listing, ReportTable, Section, labels
from adaptbench.report.notes import INTERVALS
from adaptbench.report.plots import featured, step_chart
from adaptbench.report.wording import Digits

__all__ = [
    "INTERVALS",
    "Axis",
    "Block",
    "Chart",
    "Column",
    "Digits",
    "Entry",
    "Facet",
    "Listing",
    "ReportTable",
    "Section",
    "Series",
    "featured",
    "labels",
    "step_chart",
]
