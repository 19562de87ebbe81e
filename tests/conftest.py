import signal
from pathlib import Path

import pandas as pd
import pytest
from xdist.scheduler import LoadFileScheduling

from zoo.cards import registry

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"
LONGEST_BATCHES = ["notebooks", "engine", "fit", "docs", "cli", "anova", "compare", "contract"]


def batch_of(test):
    """The name of a test's file, or of its folder, whose files share their fixtures."""
    path = Path(test.partition("::")[0])
    return (path.parts[1] if len(path.parts) > 2 else path.stem).removeprefix("test_")


class ByBatch(LoadFileScheduling):
    def _split_scope(self, nodeid):
        return batch_of(nodeid)


def pytest_xdist_make_scheduler(config, log):
    return ByBatch(config, log) if config.getvalue("dist") == "loadfile" else None


def pytest_collection_modifyitems(items):
    """The longest batches go first, or one process would end on one while the other sits idle."""
    places = {name: place for place, name in enumerate(LONGEST_BATCHES)}
    items.sort(key=lambda item: places.get(batch_of(item.nodeid), len(places)))


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets, which state no licence and so are not in the repository."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the real data sets are not beside this checkout, in ../shared/data")
    return SHARED_DATA


@pytest.fixture
def interruptible():
    """A shell's background job ignores Ctrl-C, and so would a test of it."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.fixture
def fontanesi(real_data):
    return pd.read_csv(real_data / "fontanesi2019.csv")


@pytest.fixture(scope="module", autouse=True)
def own_cards_are_forgotten():
    """A card that one file registers must not appear in another's `zoo.models()`."""
    before = dict(registry._CARDS)
    yield
    registry._CARDS.clear()
    registry._CARDS.update(before)
