"""What runs in the sandbox beside a repository's tests: standard library only, on Python 3.9 on.

`job` unpacks the repository and starts the tests. In their processes `instrumenting` has each of
its functions announce itself, and `recording` writes some of those calls down as source text.
`replaying` then makes each call again by that text alone, and notes all that it runs.
"""
