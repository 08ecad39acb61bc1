import pytest

from tests.sandbox.network.web import Web


@pytest.fixture
async def web(monkeypatch, tmp_path_factory, bugs):
    with Web(monkeypatch, tmp_path_factory.mktemp("authority")) as web:
        yield web
    assert not bugs


@pytest.fixture
def place(place, web):
    """Its user trusts the made-up web's authority."""
    place.environment |= dict.fromkeys(("SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"), str(web.authority))
    return place
