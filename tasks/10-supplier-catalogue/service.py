"""The wholesaler's site. Its faults depend only on the order of requests."""

import itertools
from collections import Counter

from pages import HELP, address, frame, listing_page, product_page
from world import CLEARANCE, World, build

from kit import App, Request, Response

WAIT_SECONDS = 1


def closed_paths(world: World) -> list[str]:
    return ["/basket/", "/print/", address(world.closed, 1)]


def html(text: str, status: int = 200, charset: str = "utf-8") -> Response:
    return Response(status, text.encode(charset), {"Content-Type": f"text/html; charset={charset}"})


def shop(seed: int, edge: bool) -> App:
    world = build(seed, edge)
    listings = {
        address(name, number): (name, number)
        for name, pages in world.departments.items()
        for number in range(1, len(pages) + 1)
    }
    modern = [name for name in world.departments if name not in (CLEARANCE, world.closed)]
    dropped, failing = address(modern[0], 2), address(modern[-1], 2)
    # The closed department's products have pages too.
    products = {
        listing.product.code: listing.product
        for pages in world.departments.values()
        for page in pages
        for listing in page.listings
    }
    requests = itertools.count(1)
    visits: Counter[str] = Counter()

    def product(code: str, trade: bool) -> Response:
        if code in products:
            return html(product_page(world, products[code], trade))
        if code in world.successors:
            return Response(301, headers={"Location": f"/p/{world.successors[code]}"})
        if code in world.withdrawn:
            return html("<h1>This product has been withdrawn</h1>", 410)
        return html("<h1>No such product</h1>", 404)

    def answer(request: Request) -> Response:
        if next(requests) % 70 == 30 and not edge:
            return Response(429, b"Too many requests\n", {"Retry-After": str(WAIT_SECONDS)})
        trade = request.headers.get("x-trade-account") == world.account
        path = request.path
        if path == "/outlet/list.asp":
            path += f"?cat=all&pg={request.query.get('pg', '1')}"
        path = path.removesuffix("page/1")
        visits[path] += 1
        if path == failing and (edge or visits[path] == 1):
            return html("<h1>Service unavailable</h1>", 503)
        if path == dropped and visits[path] == 1:
            return Response(hang_up=True)
        if path in listings:
            name, number = listings[path]
            charset = "windows-1252" if name == CLEARANCE else "utf-8"
            return html(listing_page(world, name, number, trade), charset=charset)
        if path.startswith("/p/"):
            return product(path.removeprefix("/p/"), trade)
        if path == "/robots.txt":
            rules = "".join(f"Disallow: {closed}\n" for closed in closed_paths(world))
            return Response(200, f"User-agent: *\n{rules}".encode(), {"Content-Type": "text/plain"})
        if path == "/help":
            return html(frame(world, "Help", f"<main>{HELP}</main>", trade))
        if path == "/":
            return html(frame(world, "Home", "<main><h1>Catering supplies for the trade</h1></main>", trade))
        return html("<h1>Not found</h1>", 404)

    return answer
