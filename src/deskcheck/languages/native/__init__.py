"""What the languages that run on a toolchain of their own have in common.

Each gives a `Notation` for its values, a `Syntax` for its programs and a harness that makes a call.
Typed comparison, made inputs and rewrites come from here.
"""
