"""Compares what scripts print, in any language."""


def same_printed(a: str, b: str) -> bool:
    """Line by line, ignoring white space at the end of each line and of the whole."""
    return _lines(a) == _lines(b)


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.rstrip().split("\n")]
