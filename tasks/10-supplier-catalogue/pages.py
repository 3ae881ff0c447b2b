"""Renders the shop's pages. Clearance is still on the firm's previous site."""

from html import escape

from world import CLEARANCE, Listing, Page, Product, World

HELP = """<h1>Help</h1>
<h2>Robots and price feeds</h2>
<ul>
<li>Trade prices are shown only to requests with your account number in an <code>X-Trade-Account</code> header.
Everyone else sees list prices.</li>
<li>Read <a href="/robots.txt">robots.txt</a> on each visit and keep out of what it closes.</li>
<li>Make one request at a time, and no more than 150 in a visit. The listings have nearly all that you need, so please
do not open every product page.</li>
<li>If we answer 429, send nothing at all for the seconds given in <code>Retry-After</code>. Then carry on.</li>
</ul>
<h2>Reading a listing</h2>
<ul>
<li>A price is for one pack unless it says "per 100", which is for 100 single units. You still buy a whole pack.</li>
<li>A pack of "6 &times; 12" is six sleeves of twelve: 72 units. A dozen is twelve.</li>
<li>"Quantity prices" are on the product's page. "Price on application" means that we publish none.</li>
<li>"In stock" and "Only 3 left" can be sent today. "Due in 2 weeks" is on order from the maker. "Sold out" is out of
stock.</li>
<li>Clearance is still on our old system and has its own key at the foot of the page. Its dates have the day first.</li>
</ul>
<h2>Old codes</h2>
<p>Try <code>/p/</code> followed by the code. If the product was replaced we send you on to its successor, which may
have been replaced or withdrawn in its turn.</p>"""


def address(department: str, number: int) -> str:
    if department == CLEARANCE:
        return f"/outlet/list.asp?cat=all&pg={number}"
    return f"/c/{department.lower().replace(' & ', '-')}/" + (f"page/{number}" if number > 1 else "")


def pounds(pence: int) -> str:
    return f"£{pence // 100:,}.{pence % 100:02}"


def shown(pence: int, trade: bool) -> int:
    return pence if trade else pence * 5 // 4


def frame(world: World, title: str, body: str, trade: bool) -> str:
    menu = "\n".join(f'<li><a href="{escape(address(name, 1))}">{escape(name)}</a></li>' for name in world.departments)
    banner = "Trade prices" if trade else 'List prices. Trade customers: see <a href="/help">help</a>'
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><title>{escape(title)} | Pellam &amp; Rook</title></head><body>
<header><a href="/">Pellam &amp; Rook</a> <a href="/help">Help</a> <a href="/basket/">Basket</a>
<p class="banner">{banner}. Prices exclude VAT.</p></header>
<nav id="departments"><ul>
{menu}
</ul></nav>
{body}
</body></html>
"""


def pack_words(product: Product) -> str:
    outer, inner = product.pack
    if outer > 1:
        return f"Case of {outer} &times; {inner}"
    return {1: "Each", 12: "Dozen", 24: "2 dozen"}.get(inner, f"Box of {inner:,}")


def price_words(listing: Listing, trade: bool) -> str:
    product, pence = listing.product, shown(listing.pence, trade)
    return {
        "plain": pounds(pence),
        "offer": f"<del>{pounds(pence * 6 // 5)}</del> <ins>{pounds(pence)}</ins>",
        "per_hundred": f"{pounds(pence * 100 // product.units)} <small>per 100</small>",
        "breaks": f'<a href="/p/{product.code}">Quantity prices</a> from {pounds(pence * 8 // 10)}',
        "ask": "Price on application",
    }[product.style]


def card(listing: Listing, trade: bool) -> str:
    product = listing.product
    number = int(product.code[3:])
    stock = {
        "in_stock": "In stock" if number % 4 else f"Only {number % 7 + 2} left",
        "on_order": f"Due in {number % 4 + 2} weeks",
        "out_of_stock": "Sold out",
    }[listing.availability]
    name = escape(product.name).replace(", ", ",\n    " if number % 5 == 0 else ", ").replace(" oz", "&nbsp;oz")
    return f"""<article class="product{" offer" * (product.style == "offer")}" data-code="{product.code}">
  <h3><a href="/p/{product.code}">{name}</a></h3>
  <p class="pack">{pack_words(product)}</p><p class="price">{price_words(listing, trade)}</p>
  <p class="stock">{stock}</p><a href="/basket/add?code={product.code}">Add</a>
</article>"""


def listing_page(world: World, department: str, number: int, trade: bool) -> str:
    page = world.departments[department][number - 1]
    more = number < len(world.departments[department])
    if department == CLEARANCE:
        return clearance_page(page, number, more, trade)
    links = [f'<a rel="prev" href="{address(department, number - 1)}">Previous</a>'] * (number > 1)
    links += [f'<a rel="next" href="{address(department, number + 1)}">Next</a>'] * more
    body = f"""<main><h1>{escape(department)}</h1>
{"\n".join(card(listing, trade) for listing in page.listings)}
<p class="pager">Page {number} {" ".join(links)} <a href="/print{address(department, 1)}">Print all</a></p></main>
<aside class="partners"><h2>Partner offers</h2>
{"\n".join(card(listing, trade) for listing in page.partners)}
</aside>
<footer>Prices as at {page.as_at.day} {page.as_at:%B %Y, %H:%M}</footer>"""
    return frame(world, department, body, trade)


def clearance_page(page: Page, number: int, more: bool, trade: bool) -> str:
    rows = []
    for listing in page.listings:
        product = listing.product
        outer, inner = product.pack
        pack = f"{outer}x{inner}" if outer > 1 else {1: "ea", 12: "1 doz", 24: "2 doz"}.get(inner, str(inner))
        gross = (shown(listing.pence, trade) * 12 + 5) // 10
        stock = {"in_stock": "Y", "on_order": "B", "out_of_stock": "N"}[listing.availability]
        name = escape(product.name, quote=False)
        rows.append(
            f"<TR><TD>{product.code}<TD><B>{name}</B>&nbsp;<TD>{stock}<TD>{pack}<TD ALIGN=right>{pounds(gross)}"
        )
    onward = f'<A HREF="list.asp?cat=all&amp;pg={number + 1}">More &gt;&gt;</A>' * more
    return f"""<HTML><HEAD><TITLE>Pellam &amp; Rook Outlet</TITLE></HEAD><BODY BGCOLOR=white>
<A HREF="/">Main site</A> <H2>Clearance – {"trade" if trade else "list"} prices</H2>
<TABLE BORDER=1>
<TR><TH>Code<TH>Description<TH>Stk<TH>Pack<TH>Price*
{"\n".join(rows)}
</TABLE>
{onward}
<P><FONT SIZE=1>* Per pack, including VAT at 20%. Stk: Y in stock, B on order, N out of stock.
Prices as at {page.as_at:%d/%m/%y %H:%M}</FONT>
</BODY></HTML>
"""


def product_page(world: World, product: Product, trade: bool) -> str:
    pence = shown(product.pence, trade)
    if product.style == "breaks":
        steps = [("10 or more", pence * 8 // 10), ("5 to 9", pence * 9 // 10), ("1 to 4", pence)]
        rows = "\n".join(f"<tr><td>{packs}</td><td>{pounds(each)}</td></tr>" for packs, each in steps)
        price = f'<table class="breaks">\n<tr><th>Packs</th><th>Price a pack</th></tr>\n{rows}\n</table>'
    else:
        price = f'<p class="price">{price_words(Listing(product, product.pence, product.availability), trade)}</p>'
    body = f"""<main data-code="{product.code}"><h1>{escape(product.name)}</h1>
<p class="code">{product.code}</p><p class="pack">{pack_words(product)}</p>
{price}
<p>Delivery £6.95, or free over £150.00.</p></main>"""
    return frame(world, product.name, body, trade)
