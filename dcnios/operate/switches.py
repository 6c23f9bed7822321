"""This module runs the two processors that move a group's parked messages, and resets them afterwards."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from dcnios.deploy.apply import run_state
from dcnios.deploy.state import Component, LiveGroup, Watch
from dcnios.flow import alarm
from dcnios.flow.group import TAKE
from dcnios.flow.target import Json


class Switches:
    def __init__(self, watch: Watch, group: LiveGroup) -> None:
        self._watch = watch
        self._nifi = watch.nifi
        self._group = group
        self._is_alarm_off = False

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Use `running` only within this, which gives the group its alarm back in the end."""
        try:
            yield
        finally:
            if self._is_alarm_off:
                self._is_alarm_off = False
                self._configure_alarm(alarm.reporting)
                if self._watch.look().groups[self._group.name].running:
                    self._start(TAKE)

    @contextmanager
    def running(self, name: str) -> Iterator[None]:
        if self._state(name) == "DISABLED":
            self._nifi.enable(self._processor(name).id)
        if self._is_alarm(name) and not self._is_alarm_off:
            self._is_alarm_off = True
            self.switch_off(name)
            self._configure_alarm(alarm.moving)
        try:
            self._start(name)
            yield
        finally:
            self.switch_off(name)

    def switch_off(self, name: str) -> None:
        if self._state(name) != "DISABLED":
            run_state.stop(self._watch, [self._processor(name)])
            if not self._is_alarm(name):
                self._nifi.set_run_status(self.path(name), "DISABLED")

    def path(self, name: str) -> str:
        return f"/processors/{self._processor(name).id}"

    def _configure_alarm(self, settings: Callable[[Json], Json]) -> None:
        live = self._nifi.client.get(self.path(TAKE))["component"]["config"]
        self._nifi.update(self.path(TAKE), {"config": settings(live)})

    def _start(self, name: str) -> None:
        faults = run_state.find_faults(self._watch, [replace(self._processor(name), is_idle=False)])
        run_state.raise_faults(self._watch.look(), faults, "cannot move parked messages")
        if self._state(name) != "RUNNING":
            self._nifi.set_run_status(self.path(name), "RUNNING")

    def _is_alarm(self, name: str) -> bool:
        """A group that release 0.2.0 deployed has none."""
        return self._processor(name).type == alarm.TYPE

    def _state(self, name: str) -> str:
        return str(self._nifi.client.get(self.path(name))["component"]["state"])

    def _processor(self, name: str) -> Component:
        return next(each for each in self._group.components if each.name == name)
