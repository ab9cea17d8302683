import pytest

from tests.docs.reader import follow, not_run

GUIDE = """# A guide

```sh
mkdir inner && cd inner
export WORD=large
```

```text title="notes/a.txt"
a large file
```

```console
$ echo "$WORD" | cat notes/a.txt -
whatever it printed then
$ printf '| a | b |\\n|---|---|\\n'
| a   | b |
| --- | - |
```

<!-- not run: it needs a GPU -->
```sh
false
```

<!-- exit 3 -->
```sh
(exit 3)
```

```python
n = 6
```

```python
print(n * 7)
```
"""


def test_blocks_run_in_order_in_one_shell(tmp_path):
    (page := tmp_path / "guide.md").write_text(GUIDE)
    said = follow(page, tmp_path, swap={"large": "small"})
    assert said == "a small file\nsmall\n| a | b |\n|---|---|\n42\n"
    assert (tmp_path / "inner/notes/a.txt").exists()
    assert not_run(page) == ["it needs a GPU"]


@pytest.mark.parametrize(
    ("swap", "cause"),
    [
        ({"echo": "false"}, "guide.md:12"),
        ({"exit 3": "exit 0"}, "guide.md:26"),
        ({"| a | b |": "| a | c |"}, "no table"),
        ({"absent": ""}, "no longer has"),
    ],
)
def test_a_guide_that_does_not_work_fails(swap, cause, tmp_path):
    (page := tmp_path / "guide.md").write_text(GUIDE)
    with pytest.raises(AssertionError, match=cause):
        follow(page, tmp_path, swap)
