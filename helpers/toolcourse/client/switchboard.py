"""Which back end a model is on, and what a change of back end carries over."""

from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from toolcourse.client.backends.live import Live
from toolcourse.client.backends.protocol import Backend
from toolcourse.client.backends.replay import Replay
from toolcourse.client.errors import NotRecorded
from toolcourse.client.events import Audience
from toolcourse.client.live.budget import Purse
from toolcourse.client.settings import Settings, own_cassettes


class Switchboard:
    """A live back end is kept once used, so going back to it finds its settings and its unfinished runs."""

    def __init__(self, settings: Settings, purse: Purse, audience: Audience) -> None:
        self._first, self._purse, self._audience = settings, purse, audience
        self._used: dict[Settings, Live] = {}  # latest last
        self.patience: float | None = None
        self.use(self._make(settings))

    def use(self, backend: Backend) -> None:
        self.current = backend
        if isinstance(backend, Live):
            self._used.pop(backend.settings, None)
            self._used[backend.settings] = backend
            backend.line.patience = self.patience

    def set_patience(self, seconds: float | None) -> None:
        self.patience = seconds
        for live in self._used.values():
            live.line.patience = seconds

    def find(self, name: str, model: str | None, cassettes: str | Path | None) -> Backend:
        """The back end that a switch to `name` would go to."""
        name = name.strip().lower()
        used = [live for live in self._used.values() if name in (live.settings.backend, "rehearsal")]
        if name == "rehearsal":
            return self._rehearsal(used[-1] if used else None, model, cassettes)
        last = used[-1].settings if used else Settings()
        return self._make(self._changed(name, model or last.model, cassettes or last.cassettes))

    def _rehearsal(self, last: Live | None, model: str | None, cassettes: str | Path | None) -> Backend:
        """The folder first replayed, or last recorded into, or the user's own; the last model first."""
        first = self._first.cassettes if self._first.backend == "replay" else None
        places = [cassettes] if cassettes else [first, last and last.settings.cassettes, own_cassettes()]
        names = [model] if model else [last.model if last else None, None]
        *likely, last_hope = [(name, place) for place in places if place for name in names]
        for name, place in likely:
            with suppress(NotRecorded):
                return Replay(self._changed("replay", name, place))
        return Replay(self._changed("replay", *last_hope))

    def _changed(self, backend: str, model: str | None, cassettes: str | Path | None) -> Settings:
        """The caps carry over. "" sets aside a TOOLCOURSE_* variable that was meant for another back end."""
        now = self.current.settings
        change = {"backend": backend, "model": model or "", "cassettes": cassettes or "", "base_url": None}
        chosen = Settings.resolve(**asdict(now) | change)
        return replace(chosen, base_url=now.base_url or chosen.base_url)

    def _make(self, settings: Settings) -> Backend:
        if settings.backend == "replay":
            return Replay(settings)
        return self._used.get(settings) or Live(settings, self._purse, self._audience)
