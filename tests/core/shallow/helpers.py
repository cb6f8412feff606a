"""Every layout of the shallow search, in sizes that suit small data."""

from arrayboost._core.shallow.layout import Layout

LAYOUTS = {
    "dense": Layout("dense"),
    "dense, best column first": Layout("dense", features_in_a_tile=6),
    "dense tiles": Layout("dense", features_in_a_tile=3),
    "packed": Layout("packed", block_rows=99),
    "packed blocks": Layout("packed", n_gathered=4, block_rows=25),
    "packed by class": Layout("packed", block_rows=25, by_class=True),
    "screened": Layout("screened", spacing=4, block_rows=99),
    "screened by class": Layout("screened", spacing=3, block_rows=20, by_class=True),
}
