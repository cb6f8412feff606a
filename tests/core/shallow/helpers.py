"""Every plan of the shallow search, in sizes that suit small data."""

from arrayboost._core.shallow.plan import Plan

ALL, HALVES = [slice(0, 6)], [slice(0, 3), slice(3, 6)]


PLANS = {
    "dense": Plan(ALL),
    "dense, best column first": Plan(ALL, True),
    "dense tiles": Plan(HALVES, True),
    "packed": Plan([], block_rows=99),
    "packed blocks": Plan([], block_rows=25),
    "packed by class": Plan([], block_rows=25, by_class=True),
    "screened": Plan([], spacing=4, block_rows=99),
    "screened by class": Plan([], spacing=3, block_rows=20, by_class=True),
}
