"""Data sets: public benchmarks and users' own files, read into problems."""

from deskcheck.datasets.dataset import Dataset, load
from deskcheck.datasets.entry import DatasetEntry
from deskcheck.datasets.format import FORMATS, Download, Format

__all__ = ["FORMATS", "Dataset", "DatasetEntry", "Download", "Format", "load"]
