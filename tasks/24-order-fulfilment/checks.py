"""One hidden day, planned and then revised. The revision is judged against the solution's own morning plan."""

import audit
from audit import Plan
from world import World

from fixture import News
from kit import Case, check, edge_check, equal, scenario

PLAN = "python -m fulfil plan inputs output/morning"
REVISE = "python -m fulfil revise inputs output/morning output/afternoon"
NO_NEWS = News()


@scenario
def workspace() -> Case:
    """Shared by the main checks, and open until the judge ends."""
    return Case()


@scenario
def morning() -> tuple[World, Plan]:
    case = workspace()
    case.run(PLAN, timeout=120)
    return case.truth[0], Plan(case, "output/morning")


@check
def sellable_stock() -> None:
    world, plan = morning()
    audit.stock(world, NO_NEWS, plan)


@check
def orders_accounted_for() -> None:
    world, plan = morning()
    audit.demand(world, NO_NEWS, plan)


@check
def turns_and_splits() -> None:
    world, plan = morning()
    audit.turns(world, NO_NEWS, {}, plan)


@check
def parcels_and_labels() -> None:
    audit.parcels(*morning())


@check
def afternoon_revision() -> None:
    (world, before), case = morning(), workspace()
    news, digest = case.truth[1], "sha256sum output/morning/*.csv"
    untouched = case.shell(digest).stdout
    case.run(REVISE, timeout=120)
    equal(case.shell(digest).stdout, untouched, "the morning's files after the revision")
    after = Plan(case, "output/afternoon")
    recalls = {
        (order, place, sku): quantity
        for (order, place, sku), quantity in before.units("allocations").items()
        if place in news.closed and (order, sku) in news.cancelled
    }
    audit.same_units(after.units("recalls"), recalls, "units recalled")
    audit.turns(world, news, audit.surviving(world, news, before), after)
    audit.stock(world, news, after)
    audit.demand(world, news, after)
    audit.parcels(world, after)
    audit.kept_parcels(before, after)


@edge_check
def orders_set_aside() -> None:
    with Case(edge=True) as case:
        case.run(PLAN, timeout=120)
        world, plan = case.truth[0], Plan(case, "output/morning")
    audit.demand(world, NO_NEWS, plan)
    audit.stock(world, NO_NEWS, plan)
    audit.turns(world, NO_NEWS, {}, plan)
