"""The diagnoser of Python programs.

`diagnoser.py` takes a text through `reading`, `checking`, `evidence` and `weighing`, in that order.
"""
