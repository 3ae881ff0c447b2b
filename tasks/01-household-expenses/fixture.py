"""Prints a household's shopping as bank exports, till rolls and emails."""

import zlib
from collections import Counter
from datetime import UTC, date, datetime, time, timedelta
from email.message import EmailMessage
from email.utils import format_datetime
from html import escape
from pathlib import Path

from household import DAYS, HARDWARE, MARKET, ONLINE, SHELVES, SHOPS, Household, Item, Receipt, shares

from kit import csv_text, write, write_csv


def pounds(pence: int) -> str:
    return f"{pence / 100:.2f}"


def row(label: str, pence: int, width: int = 38) -> str:
    return f"{label:<{width - 9}}{pounds(pence):>9}"


def market_roll(receipt: Receipt) -> str:
    lines = ["GREENHOLLOW MARKET".center(38), "12 Fell Road, Askerby".center(38), ""]
    for position, item in enumerate(receipt.items):
        lines.append(row(f"{item.name:<26}{item.department}", item.quantity * item.price))
        if item.quantity > 1:
            lines.append(f"  {item.quantity} @ {pounds(item.price)}")
        if item.saving:
            lines.append(row("  MULTIBUY SAVING", -item.saving))
        if position == 2 and (void := receipt.voided):
            lines.append(row(f"{void.name:<26}{void.department}", void.price))
    if void := receipt.voided:
        lines.append(row(f"{'VOID ' + void.name:<26}{void.department}", -void.price))
    lines += ["-" * 38, row("SUBTOTAL", receipt.total - receipt.extra)]
    if receipt.extra:
        lines.append(row("LOYALTY VOUCHER", receipt.extra))
    lines.append(row("TOTAL", receipt.total))
    if receipt.cashback:
        lines.append(row("CASHBACK", receipt.cashback))
    if rest := receipt.total + receipt.cashback - sum(receipt.cards.values()):
        change = -rest % 500 if receipt.other_tender == "CASH" else 0
        lines += [row(receipt.other_tender, rest + change), *([row("CHANGE", change)] if change else [])]
    lines += [row(f"VISA ****{card}", amount) for card, amount in receipt.cards.items()]
    lines += ["", row("TODAY YOU SAVED", sum(item.saving for item in receipt.items) - receipt.extra)]
    return "\n".join([*lines, f"{receipt.day:%d/%m/%y}  TILL 3  RECEIPT {receipt.number}", ""])


def hardware_roll(receipt: Receipt) -> str:
    def entry(item: Item) -> str:
        code = 10000 + zlib.crc32(item.name.encode()) % 90000
        return row(f"{code}  {item.name:<24}{item.quantity:>2} x {pounds(item.price):>6}", item.cost, 54)

    title = "RETURNS NOTE" if receipt.refunds else "SALES RECEIPT"
    lines = ["Tolliver & Sons, Ironmongers", f"{title} No. {receipt.number}", f"Date: {receipt.day:%d %b %Y}"]
    if receipt.refunds:
        lines += [f"Original sale: {receipt.refunds}", "", *map(entry, receipt.items)]
    else:
        for department in sorted({item.department for item in receipt.items}):
            lines += ["", f"[{department}]", *(entry(item) for item in receipt.items if item.department == department)]
    [(card, amount)] = receipt.cards.items()
    lines += ["", row("Goods", receipt.total - receipt.extra, 54), row("VAT 20%", receipt.extra, 54)]
    lines.append(row(f"{'Refunded to' if receipt.refunds else 'Paid by'} card XXXXXXXXXXXX{card}", amount, 54))
    return "\r\n".join([*lines, "", "Returns accepted within 28 days", ""])


def email(day: date, subject: str, lines: list[str]) -> bytes:
    message = EmailMessage()
    message["From"] = "Parcelwick <orders@parcelwick.example.com>"
    message["To"] = "ines.and.rob@example.org"
    message["Date"] = format_datetime(datetime.combine(day, time(11, 20), UTC))
    message["Subject"] = subject
    message.set_content("\n".join(["Hello Ines,", "", *lines, ""]), cte="quoted-printable")
    return message.as_bytes()


def listed(item: Item) -> str:
    return f"  {item.quantity} x {item.name} .... £{pounds(item.cost)}"


def order_email(order: Receipt) -> bytes:
    lines = [f"Thank you for order {order.number}.", ""]
    for item in order.items:
        lines += [listed(item), f"      in {item.department}"]
    lines += ["", f"Delivery: £{pounds(order.extra)}", f"Order total: £{pounds(order.total)}"]
    return email(order.day, f"Your order {order.number}", lines)


def payment_email(receipt: Receipt) -> bytes:
    [(card, amount)] = receipt.cards.items()
    if receipt.refunds:
        subject, opening, extra, verb = "Your refund", "We have your return from", "Less return label", "refunded"
    else:
        subject, opening, extra, verb = "On its way", "We have sent these items from", "Delivery", "charged"
    lines = [f"{opening} order {receipt.number}:", "", *map(listed, receipt.items), ""]
    lines += [
        f"{extra}: £{pounds(abs(receipt.extra))}",
        f"We have {verb} £{pounds(amount)} to your card ending {card}.",
    ]
    return email(receipt.day, f"{subject}: {receipt.number}", lines)


def write_receipts(folder: Path, home: Household) -> None:
    rolls = [market_roll(receipt) for receipt in home.receipts if receipt.shop == MARKET]
    rolls += [hardware_roll(receipt) for receipt in home.receipts if receipt.shop == HARDWARE]
    rolls += rolls[::15]
    home.rng.shuffle(rolls)
    for number, roll in enumerate(rolls, 1):
        write(folder / f"till/scan{number:04}.txt", roll)
    emails = [payment_email(receipt) for receipt in home.receipts if receipt.shop == ONLINE]
    emails += map(order_email, home.orders)
    offer = ["Picked for you:", "", "  1 x Wool hat .... £9.99", "", "Spend £40.00 this week and delivery is free."]
    emails += [email(home.first + timedelta(day), "Offers this week", offer) for day in (9, 70, 131)]
    home.rng.shuffle(emails)
    for number, message in enumerate(emails, 1):
        write(folder / f"mail/message-{number:03}.eml", message)


def write_bank(folder: Path, home: Household) -> None:
    balance = home.rng.randint(200000, 400000)
    current, credit = [], []
    for serial, line in enumerate(home.lines, home.rng.randint(10**6, 10**7)):
        if line.account == "current":
            balance -= line.amount
            size = f"{abs(line.amount) / 100:,.2f}"
            money = (size, "") if line.amount > 0 else ("", size)
            current.append((line.day, [f"{line.day:%d/%m/%Y}", line.text, *money, f"{balance / 100:,.2f}"]))
        else:
            kind = "DEBIT" if line.amount > 0 else "CREDIT"
            tags = f"<TRNTYPE>{kind}\n<DTPOSTED>{line.day:%Y%m%d}120000[0:GMT]\n<TRNAMT>{pounds(-line.amount)}\n"
            credit.append((line.day, f"<STMTTRN>\n{tags}<FITID>{serial}\n<NAME>{escape(line.text)}\n</STMTTRN>\n"))
    for start, end in ((0, 76), (54, 140), (112, DAYS)):
        first, last = home.first + timedelta(start), home.first + timedelta(end)
        header = ["Date", "Description", "Paid out (£)", "Paid in (£)", "Balance (£)"]
        table = csv_text(header, [cells for day, cells in reversed(current) if first <= day <= last])
        text = f"Dalesman Bank,Joint current account\nPeriod,{first:%d/%m/%Y} to {last:%d/%m/%Y}\n\n{table}"
        write(folder / f"Dalesman_{last:%d%b%Y}.csv", text.replace("\n", "\r\n").encode("cp1252"))
        entries = "".join(entry for day, entry in credit if first <= day <= last)
        text = (
            "OFXHEADER:100\nDATA:OFXSGML\nVERSION:102\nENCODING:USASCII\nCHARSET:1252\n\n"
            "<OFX>\n<CREDITCARDMSGSRSV1>\n<CCSTMTTRNRS>\n<CCSTMTRS>\n<CURDEF>GBP\n<BANKTRANLIST>\n"
            f"<DTSTART>{first:%Y%m%d}\n<DTEND>{last:%Y%m%d}\n{entries}"
            "</BANKTRANLIST>\n</CCSTMTRS>\n</CCSTMTTRNRS>\n</CREDITCARDMSGSRSV1>\n</OFX>\n"
        )
        write(folder / f"larkcard-{last:%Y%m%d}.ofx", text.encode("cp1252"))


def books(home: Household) -> dict[str, list[tuple[str, ...]]]:
    lines: list[tuple[str, ...]] = []
    splits: list[tuple[str, ...]] = []
    months: Counter[tuple[str, str]] = Counter()
    for line in home.lines:
        number = line.receipt.number if line.receipt else ""
        lines.append((line.account, str(line.day), line.shop, pounds(line.amount), number))
        for category, pence in shares(line).items():
            months[f"{line.day:%Y-%m}", category] += pence
            if number:
                splits.append((line.account, str(line.day), number, category, pounds(pence)))
    return {
        "lines": lines,
        "splits": splits,
        "missing": [(account, str(kept.day), kept.number, pounds(pence)) for account, kept, pence in home.missing],
        "months": [(*key, pounds(pence)) for key, pence in months.items() if pence and key[1] != "-"],
    }


def generate(out: Path, seed: int, stage: int, edge: bool) -> dict[str, list[tuple[str, ...]]]:
    home, inputs = Household(seed, edge), out / "inputs"
    write_csv(inputs / "cards.csv", ["last_four", "account"], home.accounts.items())
    write_csv(inputs / "shops.csv", ["bank_text", "shop", "category"], [shop[:3] for shop in SHOPS])
    departments = [(shop, name, kind) for shop, shelf in SHELVES.items() for name, (kind, _) in shelf.items()]
    write_csv(inputs / "departments.csv", ["shop", "department", "category"], departments)
    write_receipts(inputs / "receipts", home)
    write_bank(inputs / "bank", home)
    return books(home)
