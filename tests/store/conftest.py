import pytest

from signoff.store.store import Store


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
async def store(data):
    store = Store(data)
    await store.open()
    yield store
    await store.close()
