"""What the books should show on a day. It works order by order on the world, so it parses and looks up nothing."""

from calendar import monthrange
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

from world import FIRMS, Invoice, Order, OrderLine, Supplier, World

DIRECTORS_LIMIT = 1_200_000
Row = dict[str, Any]


def pounds(pence: int) -> str:
    return f"{pence // 100}.{pence % 100:02}"


def bank_file(day: date, payments: list[tuple[Supplier, list[int]]]) -> str:
    records, accounts = [f"H{day:%d%m%Y}TARNSIDE"], 0
    for supplier, amounts in sorted(payments, key=lambda payment: payment[0].code):
        _, sort_code, account, _ = [entry for entry in supplier.accounts if entry[0] <= day and entry[3]][-1]
        records.append(
            f"D{sort_code}{account}{sum(amounts):011}{FIRMS[supplier.name]:<18}{supplier.code}{len(amounts):03}"
        )
        accounts += int(account)
    total = sum(sum(amounts) for _, amounts in payments)
    records.append(f"T{len(payments):05}{total:013}{accounts % 10**8:08}")
    return "".join(f"{record:<60}\r\n" for record in records)


@dataclass
class Position:
    world: World
    day: date
    plain: list[Row] = field(default_factory=list)
    """Invoices on orders that no return, credit or agreed tolerance touches."""
    adjusted: list[Row] = field(default_factory=list)
    remittance: list[Row] = field(default_factory=list)
    accruals: list[Row] = field(default_factory=list)
    amounts: dict[str, list[int]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for order in sorted(self.world.orders, key=lambda order: order.number):
            self._settle(order)
        self.invoices = sorted(
            self.plain + self.adjusted, key=lambda row: (row["date"], row["supplier"], row["number"])
        )
        self.remittance.sort(key=lambda row: (row.pop("date"), row["supplier"], row["number"]))
        payees = [supplier for supplier in self.world.suppliers if supplier.code in self.amounts]
        self.bank = bank_file(self.day, [(supplier, self.amounts[supplier.code]) for supplier in payees])

    def _received(self, line: OrderLine) -> int:
        kept = sum(receipt.quantity - receipt.damaged for receipt in line.receipts if receipt.day <= self.day)
        return kept - sum(receipt.returned for receipt in line.receipts if (receipt.collected or date.max) <= self.day)

    def _settle(self, order: Order) -> None:
        billed = dict.fromkeys(order.lines, 0)
        touched = (
            order.supplier.tolerances
            or any(receipt.returned for line in order.lines for receipt in line.receipts)
            or any(line.credits for invoice in order.invoices for line in invoice.lines)
        )
        for invoice in sorted(order.invoices, key=lambda invoice: invoice.day):
            if invoice.day <= self.day:
                (self.adjusted if touched else self.plain).append(self._match(order, invoice, billed))
        for line in order.lines:
            if (left := self._received(line) - billed[line]) > 0:
                where = {"order": f"PO-{order.number}", "line": str(line.number), "item": line.item.code}
                self.accruals.append(where | {"quantity": str(left), "value": pounds((left * line.rate + 50) // 100)})

    def _match(self, order: Order, invoice: Invoice, billed: dict[OrderLine, int]) -> Row:
        percent = [2, *(agreed for since, agreed in order.supplier.tolerances if since <= invoice.day)][-1]
        problems, totals, credited = [], {}, 0
        for position, line in enumerate(invoice.lines if invoice.kind == "original" else [], 1):
            credits = [credit for credit in line.credits if credit.day <= self.day]
            quantity = line.quantity - sum(credit.quantity for credit in credits)
            off = sum(credit.pence for credit in credits)
            credited += off
            ordered, failed = line.ordered, {"no_order": True}
            if invoice.quoted_order == order.number and ordered in billed:
                total = totals[ordered] = billed[ordered] + quantity
                # In hundredths of a penny.
                cost, charged = quantity * ordered.rate, (line.pence - off) * 100
                failed = {
                    "over_order": total * 100 > ordered.quantity * 105,
                    "price": charged * 100 > cost * (100 + percent) and charged > cost + 50_000,
                    "quantity": total * 100 > self._received(ordered) * (101 if ordered.item.base == "KG" else 100),
                }
            problems += [{"line": position, "problem": name} for name in failed if failed[name]]
        status = invoice.kind if invoice.kind != "original" else "held" if problems else "approved"
        row = {"supplier": order.supplier.code, "number": invoice.number, "date": str(invoice.day)}
        if status == "approved":
            billed |= totals
            self._pay(order.supplier, invoice, credited, row)
        return row | {"net": pounds(invoice.net), "credited": pounds(credited), "status": status, "problems": problems}

    def _pay(self, supplier: Supplier, invoice: Invoice, credited: int, row: Row) -> None:
        discount, within, days, from_month_end = supplier.terms
        month_end = invoice.day.replace(day=monthrange(invoice.day.year, invoice.day.month)[1])
        due = (month_end if from_month_end else invoice.day) + timedelta(days)
        if (self.day - invoice.day).days > within:
            discount = 0
        if not invoice.paid and invoice.net <= DIRECTORS_LIMIT and (discount or (due - self.day).days <= 7):
            net = ((invoice.net - credited) * (100 - discount) + 50) // 100
            amount = (net * (100 + supplier.vat_percent) + 50) // 100
            self.remittance.append(row | {"due": str(due), "amount": pounds(amount)})
            self.amounts.setdefault(supplier.code, []).append(amount)
