"""Weighs the findings, and settles on one category."""
