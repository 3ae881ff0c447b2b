"""Patients' phone numbers, and the wording that the gateway accepts."""

import re
from dataclasses import dataclass
from datetime import date

from clinic.department import INPUTS, Department

CAMPAIGN = "CMP-7Q4M-2209"
TEXT = "Larkfield Physio: your appointment is now on {day:%d/%m/%Y} at {time} in the {room}. Opt out: STOP 6142"


@dataclass
class Contact:
    mobile: str = ""
    home: str = ""
    consents: bool = False


def read_contacts(department: Department) -> dict[str, Contact]:
    contacts = {}
    for card in (INPUTS / "contacts.vcf").read_text().split("BEGIN:VCARD")[1:]:
        contact = Contact()
        for line in card.strip().splitlines():
            name, value = line.split(":", 1)
            name, phone = name.upper(), "+44" + re.sub(r"\D", "", value)[-10:]
            if name == "UID":
                contacts[department.patients[value].number] = contact
            elif name == "X-SMS-CONSENT":
                contact.consents = value == "yes"
            elif "CELL" in name and ("PREF" in name or not contact.mobile):
                contact.mobile = phone
            elif "HOME" in name:
                contact.home = phone

    return contacts


def text_for(department: Department, row: dict[str, str]) -> str:
    room = next(room.name for room in department.rooms.values() if room.code == row["room"])
    return TEXT.format(day=date.fromisoformat(row["date"]), time=row["time"], room=room)
