"""Half a year of a household's shopping, as it really happened. Money is in pence."""

import random
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import count

DAYS = 182
MARKET, HARDWARE, ONLINE = "Greenhollow", "Tolliver", "Parcelwick"

# Shop -> department -> our category and the goods.
SHELVES = {
    MARKET: {
        "G": ("Groceries", "SEMI SKIMMED 2L|SOURDOUGH 800G|EGGS 12|TOTAL GREEK YOGURT|CASHEW NUTS|PASSATA|CHEDDAR"),
        "F": ("Groceries", "BANANAS|LEEKS|BRAEBURN APPLES|NEW POTATOES"),
        "A": ("Drink", "RIOJA 75CL|PALE ALE 4X330|DRY CIDER"),
        "H": ("Home", "KITCHEN ROLL|BIN LINERS 50L|BIRTHDAY CARD|LAUNDRY LIQUID"),
        "P": ("Pets", "DOG BISCUITS|DENTAL CHEWS"),
        "M": ("Health", "VITAMIN D 90|TOOTHPASTE|PLASTERS"),
    },
    HARDWARE: {
        "DECORATING": ("Repairs", "Matt emulsion 2.5L|Masking tape 50m|Roller set|Filler 330g"),
        "FIXINGS & TOOLS": ("Repairs", "Wood screws 4.0 x 40|Wall plugs (100)|Junior hacksaw"),
        "GARDEN": ("Garden", "Compost 50L|Hose connector|Bamboo canes 1.8m|Secateurs"),
        "HOUSEWARES": ("Home", "LED bulb E27|Door mat|Storage box 35L"),
        "PET CORNER": ("Pets", "Dog lead|Steel bowl"),
    },
    ONLINE: {
        "Books": ("Leisure", "Walks in the Northern Fells, 3rd edition|The Lantern Keeper|Bread: A Year of Baking"),
        "Toys & Games": ("Leisure", "Harbour jigsaw, 1000 pieces|Travel chess set"),
        "Kitchen": ("Home", "Cafetière, 8 cup, with double-walled stainless steel body and two spare filters|Pie tin"),
        "Clothing": ("Clothes", "Merino socks, 3 pairs|Waterproof jacket (M)|Wool hat"),
        "Pet Supplies": ("Pets", "Dog bed 80 x 60 cm|Reflective collar"),
    },
}
# The text that identifies a shop, its name, its category, and how the banks print it.
SHOPS = [
    ("GREENHOLLOW", MARKET, "Groceries", "GREENHOLLOW MKT {n}"),
    ("GREENHOLLOW FUEL", "Greenhollow Fuel", "Car", "GREENHOLLOW FUEL {n}"),
    ("TOLLIVER", HARDWARE, "Repairs", "Tolliver & Sons {n}"),
    ("PCLWICK", ONLINE, "Home", "PCLWICK*MKTP {n}"),
    ("PEG & KETTLE", "Peg and Kettle", "Eating out", "SQP*Peg & Kettle"),
    ("FELLSIDE ENERGY", "Fellside Energy", "Bills", "FELLSIDE ENERGY, REF {n}"),
    ("ASKERBY HOMES", "Askerby Homes", "Rent", "ASKERBY HOMES LTD"),
    ("CASH MACHINE", "Cash machine", "Cash", "CASH MACHINE {n} HIGH ST"),
    ("NORCROFT PAYROLL", "Norcroft", "-", "NORCROFT PAYROLL"),
    ("LARKCARD", "Larkcard", "-", "LARKCARD PAYMENT"),
]


@dataclass(frozen=True)
class Item:
    name: str
    department: str
    category: str
    quantity: int
    price: int
    saving: int = 0

    @property
    def cost(self) -> int:
        return self.quantity * self.price - self.saving


@dataclass
class Receipt:
    shop: str
    number: str
    day: date
    items: list[Item]
    extra: int = 0
    """VAT or delivery; or, below zero, a voucher or a return fee."""
    refunds: str = ""
    """The number of the sale that this undoes."""
    cashback: int = 0
    voided: Item | None = None
    cards: dict[str, int] = field(default_factory=dict)
    other_tender: str = "CASH"

    @property
    def total(self) -> int:
        return sum(item.cost for item in self.items) + self.extra

    @property
    def sign(self) -> int:
        return -1 if self.refunds else 1


@dataclass(frozen=True)
class Line:
    account: str
    day: date
    text: str
    amount: int
    shop: str
    category: str
    receipt: Receipt | None


class Household:
    def __init__(self, seed: int, edge: bool) -> None:
        self.rng = rng = random.Random(seed)
        self.first = date(rng.randint(2022, 2025), rng.choice([1, 4, 10]), 1)
        *ours, self.work_card, self.gift_card = (f"{n:04}" for n in rng.sample(range(10000), 6))
        self.accounts = dict(zip(ours, ["current", "credit", "current", "credit"], strict=True))
        self.receipts: list[Receipt] = []
        self.orders: list[Receipt] = []
        self.lines: list[Line] = []
        self.missing: list[tuple[str, Receipt, int]] = []
        self._numbers = count(rng.randint(100000, 800000), 37)
        self._amounts = {3000, 4000, 5000}
        for turn in range(14 if edge else 84):
            self._supermarket(turn)
        for turn in range(6 if edge else 24):
            self._hardware(turn)
            self._online(turn)
        self._routine()
        if edge:
            self._round_sums()
        self.lines.sort(key=lambda line: line.day)

    def _day(self) -> date:
        return self.first + timedelta(self.rng.randrange(DAYS - 30))

    def _card(self) -> str:
        return self.rng.choice(list(self.accounts))

    def _basket(self, shop: str, size: int) -> list[Item]:
        goods = [(name, key, kind) for key, (kind, names) in SHELVES[shop].items() for name in names.split("|")]
        dearest = 700 if shop == MARKET else 2600
        return [
            Item(*good, self.rng.choice([1, 1, 1, 2, 3]), self.rng.randint(dearest // 6, dearest))
            for good in self.rng.sample(goods, size)
        ]

    def _unique(self, make: Callable[[], list[Receipt]]) -> list[Receipt]:
        """Draw until every card amount is new, so that nothing matches by chance."""
        while True:
            receipts = make()
            amounts = [amount for receipt in receipts for amount in receipt.cards.values()]
            if len(set(amounts) - self._amounts) == len(amounts):
                self._amounts.update(amounts)
                return receipts

    def _post(self, account: str, day: date, shop: str, amount: int, receipt: Receipt | None = None) -> None:
        category, text = next((kind, text) for _, name, kind, text in SHOPS if name == shop)
        self.lines.append(
            Line(account, day, text.format(n=self.rng.randint(1000, 9999)), amount, shop, category, receipt)
        )

    def _settle(self, receipt: Receipt, fate: str = "posted") -> None:
        """Unless it is `posted`, the receipt is `lost`, or its line is `absent`, `late` or on the `other` account."""
        if fate != "lost":
            self.receipts.append(receipt)
        for card, size in receipt.cards.items():
            if card not in self.accounts:
                continue
            account, amount = self.accounts[card], size * receipt.sign
            day = receipt.day + timedelta(self.rng.randint(6, 9) if fate == "late" else self.rng.randint(0, 5))
            if fate not in ("posted", "lost"):
                self.missing.append((account, receipt, amount))
            if fate == "other":
                account = "credit" if account == "current" else "current"
            if fate != "absent":
                self._post(account, day, receipt.shop, amount, receipt if fate == "posted" else None)

    def _supermarket(self, turn: int) -> None:
        def make() -> list[Receipt]:
            spare, *items = self._basket(MARKET, self.rng.randint(9, 17))
            for index in self.rng.sample(range(len(items)), 2):
                item = items[index]
                items[index] = Item(item.name, item.department, item.category, 2, item.price, item.price // 2)
            receipt = Receipt(MARKET, f"G-{next(self._numbers)}", self._day(), items)
            receipt.extra = -500 if turn % 3 == 0 else 0
            receipt.voided = spare if turn % 4 == 0 else None
            total, card = receipt.total, self._card()
            match turn % 14:
                case 0 | 7:
                    receipt.cashback = self.rng.choice([1000, 2000, 5000])
                    receipt.cards = {card: total + receipt.cashback}
                case 1:
                    first, second = self.rng.sample(list(self.accounts), 2)
                    receipt.cards = {first: total // 2 - 40, second: total - total // 2 + 40}
                case 2 | 3:
                    receipt.cards = {card: total - 1000}
                    receipt.other_tender = "CASH" if turn % 2 else f"GIFT CARD ****{self.gift_card}"
                case 4:
                    receipt.cards = {self.work_card: total} if turn % 4 else {}
                case _:
                    receipt.cards = {card: total}
            return [receipt]

        [receipt] = self._unique(make)
        self._settle(receipt, {5: "lost", 19: "lost", 6: "late", 8: "other", 9: "absent"}.get(turn % 28, "posted"))

    def _hardware(self, turn: int) -> None:
        def make() -> list[Receipt]:
            items, card = self._basket(HARDWARE, self.rng.randint(3, 7)), self._card()
            sale = Receipt(HARDWARE, f"T-{next(self._numbers)}", self._day(), items)
            receipts = [sale]
            if turn % 2 == 0:
                day = sale.day + timedelta(self.rng.randint(1, 14))
                receipts.append(Receipt(HARDWARE, f"R-{next(self._numbers)}", day, items[:2], refunds=sale.number))
            for receipt in receipts:
                receipt.extra = (receipt.total + 2) // 5
                receipt.cards = {card: receipt.total}
            return receipts

        sale, *returns = self._unique(make)
        self._settle(sale)
        for receipt in returns:
            self._settle(receipt, {2: "absent", 4: "lost"}.get(turn % 12, "posted"))

    def _online(self, turn: int) -> None:
        def make() -> list[Receipt]:
            items, card = self._basket(ONLINE, self.rng.randint(3, 6)), self._card()
            number = f"PW-{next(self._numbers)}"
            order = Receipt(ONLINE, number, self._day(), items, extra=349 if turn % 3 else 0)
            parcels = [items[:2], items[2:]] if turn % 2 else [items]
            receipts = [
                Receipt(ONLINE, number, order.day + timedelta(2 + 5 * n), parcel, extra=0 if n else order.extra)
                for n, parcel in enumerate(parcels)
            ]
            if turn % 3 == 1:
                receipts.append(Receipt(ONLINE, number, order.day + timedelta(16), items[1:3], -199, number))
            for receipt in receipts:
                receipt.cards = {card: receipt.total}
            return [order, *receipts]

        order, *receipts = self._unique(make)
        self.orders.append(order)
        # One order in twelve is never sent.
        for receipt in receipts if turn % 12 != 5 else []:
            self._settle(receipt)

    def _routine(self) -> None:
        rng = self.rng
        wage, rent = rng.randint(380000, 460000), rng.randint(1000, 1300) * 100
        for offset in range(DAYS):
            day, account = self.first + timedelta(offset), rng.choice(["current", "credit"])
            if day.day == 1:
                self._post("current", day, "Norcroft", -wage)
                self._post("current", day, "Askerby Homes", rent)
                self._post("current", day, "Fellside Energy", rng.randint(9000, 19000))
            if day.day == 20:
                bill = rng.randint(70000, 120000)
                self._post("current", day, "Larkcard", bill)
                self._post("credit", day, "Larkcard", -bill)
            if offset % 5 == 0:
                for _ in range(1 + offset % 2):
                    self._post("credit" if offset % 15 == 0 else "current", day, "Peg and Kettle", 340)
            if offset % 11 == 0:
                self._post(account, day, "Greenhollow Fuel", rng.randint(3000, 7000))
            if offset % 23 == 0:
                self._post("current", day, "Cash machine", 4000)
            if offset % 13 == 0:
                text = rng.choice(["CAFÉ MIRABEL", "ASKERBY CAR PARK 2", "ZTL*Fell Top Ices"])
                self.lines.append(Line(account, day, text, rng.randint(200, 2400), "", "Unsorted", None))

    def _round_sums(self) -> None:
        """Runs of equal payments: the days of the receipts, and for each line its day and which receipt it takes."""
        runs: list[tuple[int, list[int], list[tuple[int, int | None]]]] = [
            (3000, [0, 2, 3], [(3, 0), (5, 1)]),
            (4000, [0, 4, 4], [(6, 1), (9, 2), (10, None)]),
            (5000, [0, 1], [(1, 0), (2, 1), (3, None)]),
        ]
        for amount, days, postings in runs:
            start, card = self._day(), self._card()
            receipts = []
            for offset in days:
                items = self._basket(MARKET, 16)
                receipt = Receipt(MARKET, f"G-{next(self._numbers)}", start + timedelta(offset), items)
                while receipt.total <= amount:
                    items += self._basket(MARKET, 2)
                receipt.cards = {card: amount}
                receipts.append(receipt)
            self.receipts += receipts
            account, taken = self.accounts[card], [index for _, index in postings]
            for offset, index in postings:
                self._post(
                    account, start + timedelta(offset), MARKET, amount, None if index is None else receipts[index]
                )
            self.missing += [(account, receipt, amount) for n, receipt in enumerate(receipts) if n not in taken]


def shares(line: Line) -> Counter[str]:
    """What a bank line comes to in each category."""
    receipt = line.receipt
    if receipt is None:
        return Counter({line.category: line.amount})
    goods, shopping = receipt.total - receipt.extra, abs(line.amount) - receipt.cashback
    # Counted in parts of a penny, `goods` to the penny, the shares are exact.
    owed: Counter[str] = Counter()
    for item in receipt.items:
        owed[item.category] += item.cost * shopping
    given = Counter({category: parts // goods for category, parts in owed.items()})
    while given.total() < shopping:
        given[max(sorted(owed), key=lambda category: owed[category] - given[category] * goods)] += 1
    given["Cash"] = receipt.cashback
    return Counter({category: pence * receipt.sign for category, pence in given.items() if pence})
