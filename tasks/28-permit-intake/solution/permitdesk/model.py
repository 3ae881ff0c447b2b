from dataclasses import dataclass, replace
from datetime import date, datetime
from decimal import Decimal
from typing import Self

from . import fees, workdays


@dataclass
class Application:
    """Readers fill it in as typed, and the pipeline cleans it."""

    ref: str
    channel: str
    revision: int
    received: str
    type: str
    parcel: str
    address: str
    applicant: str
    phone: str
    valuation: str
    confidential: bool
    license: int
    documents: list[str]
    number: str = ""

    @property
    def filed(self) -> date:
        return workdays.filing_date(datetime.fromisoformat(self.received))

    @property
    def value(self) -> Decimal:
        return Decimal(self.valuation)

    @property
    def charges(self) -> tuple[Decimal, Decimal]:
        return fees.assess(self.type, self.value, self.filed)

    def public(self) -> Self:
        """What reports may show."""
        return replace(self, applicant="WITHHELD", phone="WITHHELD", address="WITHHELD") if self.confidential else self
