"""The diagnoser of Python programs.

`reading` or a model gives the claims, `checker.py` finds the first false one, `blame.py` ties it to
a statement, and `diagnoser.py` puts these together.
"""
