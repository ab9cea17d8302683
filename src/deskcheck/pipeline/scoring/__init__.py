"""Grades answers that were made elsewhere, and stored ones afresh, with no model."""
