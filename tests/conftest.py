import pytest

from mock_api import MockAPI

DUMMY_KEY = "dummy-key-for-tests"


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("TOOLCOURSE_HOME", str(folder))
    return folder


@pytest.fixture
def api(monkeypatch):
    server = MockAPI()
    monkeypatch.setenv("ANTHROPIC_API_KEY", DUMMY_KEY)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    yield server
    server.close()
