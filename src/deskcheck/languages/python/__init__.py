"""All that knows Python's syntax. Nothing here runs a program, except through `execute`."""
