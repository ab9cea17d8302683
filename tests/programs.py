"""Programs that the tests of several parts run."""

EVENS = """\
def f(xs):
    total = 0
    for x in xs:
        if x % 2 == 0:
            total += x * 3
    return total
"""
