"""Finds where a model's reasoning first parts from the real execution, and names the fault."""

from deskcheck.diagnosis.python.diagnoser import DIAGNOSER_VERSION, diagnose
from deskcheck.diagnosis.python.scripts import diagnose_script
from deskcheck.diagnosis.records import Diagnosis

__all__ = ["DIAGNOSER_VERSION", "Diagnosis", "diagnose", "diagnose_script"]
