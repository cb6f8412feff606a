import pytest

from arrayboost._core.shallow import layout
from arrayboost._training import search_setup
from arrayboost._training.route import Route


@pytest.fixture
def force(monkeypatch):
    """Call this with a route's name, and any plan."""

    def use(route, plan=None):
        monkeypatch.setattr(search_setup, "choose_route", lambda *_: Route(route, "of a test"))
        if plan is not None:
            monkeypatch.setattr(layout, "plan_search", lambda *_: plan)

    return use
