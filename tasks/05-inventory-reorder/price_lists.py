"""Each supplier's price list, in its own format."""

import io
import zipfile
from datetime import timedelta

from merchant import Item, Merchant, Offer

from kit import csv_text

OFFICE = "http://schemas.openxmlformats.org"


def offers(firm: Merchant, supplier: str) -> list[tuple[Item, Offer]]:
    items = sorted(firm.items + firm.strangers, key=lambda item: (item.description, item.sku))
    return [(item, offer) for item in items for offer in item.offers if offer.supplier == supplier]


def own_code(supplier: str, item: Item) -> str:
    return f"{supplier[0]}{int(item.sku[1:]) * 7 % 100000:05}"


def aldermoor(firm: Merchant) -> str:
    rows = [
        (
            item.barcode.lstrip("0"),
            item.description,
            offer.pack,
            f"£{offer.listed / 100:.2f}" if offer.live else "POA",
            offer.group,
        )
        for item, offer in offers(firm, "ALD")
    ]
    table = csv_text(["EAN", "Description", "Pack qty", "List price per pack", "Discount group"], rows)
    return f"\ufeffAldermoor Tube & Fittings - trade list\nPOA = price on application\n\n{table}"


def brassica(firm: Merchant) -> str:
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', '<catalogue xmlns="urn:example:brassica:prices" currency="GBP">']
    lines.append("  <!-- Prices are net, for `per` units. Each applies from its date until a later one does. -->")
    for turn, (item, offer) in enumerate(offers(firm, "BRA")):
        per, unit = (1, 10, 100, 100)[turn % 4], offer.listed // offer.pack
        history = [(-300, unit - 9), (0 if turn % 7 == 0 else -40, unit), (12, unit + 14)]
        lines.append(f'  <article gtin="0{item.barcode}" status="{"active" if offer.live else "withdrawn"}">')
        lines.append(f"    <name>{item.description}</name><orderMultiple>{offer.pack}</orderMultiple>")
        for days, pence in (history[1:2], history[:2], history[::-1])[turn % 3]:
            start = firm.today + timedelta(days)
            lines.append(f'    <price from="{start}" per="{per}">{pence * per / 100:.2f}</price>')
        lines.append("  </article>")
    return "\n".join([*lines, "</catalogue>", ""])


def corvin(firm: Merchant) -> str:
    lines = []
    for turn, (item, offer) in enumerate(offers(firm, "COR")):
        if turn % 50 == 0:
            lines += [f"CORVIN SUPPLY CO   NET PRICE FILE   PAGE {turn // 50 + 1}", ""]
            lines += [f"{'CODE':<8}{'DESCRIPTION':<28}{'UOS':<4}{'PENCE':>7} F", "=" * 49]
        unit = {1: "EA", 2: "PR", 12: "DZ"}.get(offer.pack, f"B{offer.pack}")
        flag = " *"[turn % 9 == 0] if offer.live else "X"
        lines.append(f"{own_code('COR', item):<8}{item.description.upper():<28.28}{unit:<4}{offer.listed:07} {flag}")
    lines += [
        "",
        "PRICES ARE PER UNIT OF SALE (UOS), WHICH WE DO NOT SPLIT",
        "EA EACH  PR PAIR  DZ DOZEN  Bnn BAG OF nn",
    ]
    return "\r\n".join([*lines, "F: * NEW LINE  X DELETED, DO NOT ORDER", ""])


def dunmarrow(firm: Merchant) -> bytes:
    rows: list[list[str | float]] = [["Dunmarrow Teoranta: net export prices"], []]
    rows.append(["Product", "Availability", "Barcode", "Units per carton", "EUR per carton"])
    for item, offer in offers(firm, "DUN"):
        note = "" if offer.live else "Discontinued"
        rows.append([item.description, note, item.barcode, offer.pack, offer.listed / 100])
    strings = sorted({cell for row in rows for cell in row if isinstance(cell, str)} - {""})
    sheet = ""
    for number, row in enumerate(rows, 1):
        cells = (
            f'<c r="{column}{number}" t="s"><v>{strings.index(cell)}</v></c>'
            if isinstance(cell, str)
            else f'<c r="{column}{number}"><v>{cell}</v></c>'
            for column, cell in zip("ABCDE", row, strict=False)
            if cell != ""
        )
        sheet += f'<row r="{number}">{"".join(cells)}</row>'
    return workbook(sheet, strings)


def workbook(sheet: str, strings: list[str]) -> bytes:
    main, links = f'xmlns="{OFFICE}/spreadsheetml/2006/main"', f"{OFFICE}/officeDocument/2006/relationships"
    kinds = {"workbook": "sheet.main", "worksheets/sheet1": "worksheet", "sharedStrings": "sharedStrings"}
    overrides = "".join(
        f'<Override PartName="/xl/{part}.xml" '
        f'ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.{kind}+xml"/>'
        for part, kind in kinds.items()
    )

    def relationships(**targets: str) -> str:
        each = (f'<Relationship Id="{kind}" Type="{links}/{kind}" Target="{to}"/>' for kind, to in targets.items())
        return f'<Relationships xmlns="{OFFICE}/package/2006/relationships">{"".join(each)}</Relationships>'

    parts = {
        "[Content_Types].xml": f'<Types xmlns="{OFFICE}/package/2006/content-types"><Default Extension="rels" '
        f'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>{overrides}</Types>',
        "_rels/.rels": relationships(officeDocument="xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": relationships(
            worksheet="worksheets/sheet1.xml", sharedStrings="sharedStrings.xml"
        ),
        "xl/workbook.xml": f'<workbook {main} xmlns:r="{links}"><sheets>'
        '<sheet name="Prices" sheetId="1" r:id="worksheet"/></sheets></workbook>',
        "xl/worksheets/sheet1.xml": f"<worksheet {main}><sheetData>{sheet}</sheetData></worksheet>",
        "xl/sharedStrings.xml": f"<sst {main}>{''.join(f'<si><t>{text}</t></si>' for text in strings)}</sst>",
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, xml in parts.items():
            archive.writestr(zipfile.ZipInfo(name), xml, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
