"""The state of a registry, as its log gives it."""

from collections.abc import Sequence

from nhg_core.registry.format import Event, GateReport, Status, Version


class History:
    def __init__(self, events: Sequence[Event]) -> None:
        self.events = list(events)
        self.versions: dict[int, Version] = {}
        self._lives: list[int] = []  # a promotion adds one, and a rollback takes the last away
        self._last: dict[int, Event] = {}
        for event in events:
            if event.added:
                self.versions[event.version] = event.added
            if event.version not in self.versions:
                raise ValueError(f"version {event.version} was never added")
            self._last[event.version] = event
            if event.action == "promoted":
                self._lives.append(event.version)
            elif event.action == "rolled back":
                self._lives = [number for number in self._lives if number != event.version]

    @property
    def live(self) -> int | None:
        return self._lives[-1] if self._lives else None

    @property
    def previous(self) -> int | None:
        """The version that a rollback would restore."""
        return next((number for number in reversed(self._lives) if number != self.live), None)

    def status(self, number: int) -> Status:
        action = self._last[number].action
        if action != "promoted":
            return action
        return "live" if number == self.live else "replaced"

    def evidence(self, number: int) -> GateReport | None:
        """Of the gate's latest decision on a version."""
        found = (event.evidence for event in reversed(self.events) if event.version == number)
        return next(filter(None, found), None)
