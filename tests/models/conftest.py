import pytest


@pytest.fixture
def own_models(tmp_path, monkeypatch):
    """Keeps what is derived from a test's throw-away models out of the shared folder of models."""
    monkeypatch.setenv("BIPCAT_MODELS", str(tmp_path / "models"))
