"""Which names a statement must give, if the tests are hidden."""

import pytest

from harness.tasks.mining.candidates import select
from harness.tasks.mining.fairness import missing_from, needed_names
from harness.tasks.mining.history import History
from harness.tasks.repository.layout import Layout
from tests.harness.mining.repos import Repo

OLD = "class Cart:\n    def total(self):\n        return 0\n"


@pytest.mark.parametrize(
    ("source", "test", "needed"),
    [
        ({"shop.py": OLD.replace("return 0", "result = abs(1)\n        return result")}, "result = abs(c.total())", []),
        ({"shop.py": OLD + "def refund(amount): pass\ndef _helper(): pass"}, "amount = 1; refund(amount)", ["refund"]),
        ({"shop.py": OLD.replace("self", "self, taxed=False")}, "c.total(taxed=True)", ["taxed"]),
        (
            {"shop.py": OLD + "    def clear(self): self.items = []"},
            "c.clear(); assert not c.items",
            ["clear", "items"],
        ),
        ({"shop.py": OLD + "    def __len__(self): return 0"}, "c.__len__()", []),
        ({"shop.py": OLD.replace("return 0", "raise E('cart is empty')")}, "raises(E, match='is empty')", ["is empty"]),
        ({"shop.py": OLD + "def f(): return options['compact']"}, "show(compact=True)", ["compact"]),
        ({"money.py": "RATE = 1"}, "from money import RATE", ["RATE", "money"]),
        ({"shop.js": "// new sum\nexports.addUp = total"}, "shop.addUp(total) // new sum", ["addUp"]),
    ],
)
def test_needed_names(tmp_path, source, test, needed):
    repo = Repo(tmp_path / "shop")
    repo.commit("Begin", {"shop.py": OLD, "shop.js": "exports"})
    repo.commit("Change", {**source, "tests/test_shop.py": test})
    with History.open(repo.folder) as history:
        [candidate] = select(history, Layout(), 5).candidates
        assert needed_names(history, candidate) == needed


def test_a_name_counts_only_as_a_whole_word():
    assert missing_from("Median of `Cart.items`, add_up", ["median", "items", "add", "CART"]) == ["add", "CART"]
