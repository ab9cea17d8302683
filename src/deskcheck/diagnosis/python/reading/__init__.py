"""Reads what the model wrote: its claims, its line-by-line entries and its answer."""
