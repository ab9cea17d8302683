"""A small formal machine: its semantics, its programs, and the comparison of its traces."""
