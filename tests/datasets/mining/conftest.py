"""A small repository with a planted example of each thing that mining must keep, cut or drop."""

import json
import os
import subprocess
import textwrap

import pytest

from tests.command import deskcheck

FILES = {
    "src/shop/__init__.py": "from .prices import total\n",
    "src/shop/rates.py": '''
        """Rates. `vat('food')` is 7."""
        import sys

        RATES = {"food": 7}
        RATES["tools"] = 19
        UNUSED = "nobody needs this"


        def vat(kind):
            return RATES.get(kind, 20)  # food gives 7


        def shell():
            return len(sys.platform)
    ''',
    "src/shop/prices.py": '''
        from __future__ import annotations

        import random
        import time
        from typing import TYPE_CHECKING

        from . import rates

        if TYPE_CHECKING:
            from collections.abc import Iterable


        def total(amounts: Iterable[int], kind="food"):
            """
            >>> total([100, 200])
            321
            """
            net = sum(amounts)
            if net < 0:
                return refund(net)
            return net + net * rates.vat(kind) // 100


        def refund(net):
        LONG_BODY
            return net


        def runs(items, key):
            last = None
            for item in items:
                if key(item) != last:
                    yield item
                last = key(item)


        def tidy(items):
            items.sort()
            print("tidied", len(items))


        def same(x):
            return x


        def stamped(name):
            return f"{name}-{time.time() > 0}"


        def lucky(n):
            return random.Random(n).randrange(100)


        def exists(name):
            try:
                return bool(open(name).read())
            except OSError:
                return False


        async def later(n):
            return [n] * n
    '''.replace("        LONG_BODY", "\n".join(["            net += 1"] * 60)),
    "src/shop/basket.py": """
        import enum
        from dataclasses import dataclass


        class Size(enum.Enum):
            SMALL = 1
            LARGE = 2


        @dataclass
        class Line:
            name: str
            size: Size


        class Basket:
            def __init__(self, owner):
                self.owner = owner.title()
                self.counts = {}

            def add(self, name, count=1):
                self.counts[name] = self.counts.get(name, 0) + count

            def biggest(self):
                name = max(self.counts, key=self.counts.get)
                return Line(name, Size.LARGE if self.counts[name] > 2 else Size.SMALL)

            @property
            def size(self):
                return sum(self.counts.values())

            def never_called(self):
                return "unseen"
    """,
    "tests/test_shop.py": """
        import asyncio
        import pathlib

        import pytest
        from shop import prices, rates, total
        from shop.basket import Basket


        def test_total():
            assert total([10, 90], kind="tools") == 119
            with pytest.raises(TypeError):
                total(["a"])


        def test_patched(monkeypatch):
            monkeypatch.setitem(rates.RATES, "food", 50)
            assert total([1000]) == 1500


        def test_runs():
            width = 10
            assert list(prices.runs([1, 2, 15, 3], lambda n: n // width)) == [1, 15, 3]


        def test_tidy():
            prices.tidy([3, 1, 2])


        def test_basket():
            basket = Basket("ann lee")
            basket.add("pin", 3)
            assert basket.size == 3
            basket.add("cup")
            assert basket.biggest().name == "pin"


        def test_outside():
            pathlib.Path("left-behind").write_text("x")
            prices.same(4), prices.stamped("a"), prices.lucky(3), prices.exists("no"), rates.shell()
            assert asyncio.run(prices.later(2)) == [2, 2]


        def test_fails():
            assert total([7], kind="other") == -1
    """,
    "tests/test_broken.py": "import not_installed\n",
}


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(textwrap.dedent(text).lstrip("\n"))
    return folder


def commit(folder, day):
    who = {
        f"GIT_{role}_{key}": "test" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")
    }
    env = {**os.environ, **who, "GIT_AUTHOR_DATE": f"{day}T12:00:00Z"}
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", day]):
        subprocess.run(["git", *command], cwd=folder, env=env, check=True, capture_output=True)


def rows_of(folder, name="problems.jsonl"):
    return [json.loads(line) for line in (folder / name).read_text().splitlines()]


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """The repository, mined into `mined` beside it; and what the command printed."""
    folder = tmp_path_factory.mktemp("mining")
    repository = write(folder / "shop", FILES)
    commit(repository, "2020-03-04")
    basket = repository / "src/shop/basket.py"
    basket.write_text(basket.read_text().replace("> 2", ">= 3"))
    prices = repository / "src/shop/prices.py"
    prices.write_text(prices.read_text().replace("items.sort()", "# in place\n    items.sort()"))
    commit(repository, "2025-06-07")
    return folder, deskcheck(folder, "mine", "shop", "--out", "mined").stdout
