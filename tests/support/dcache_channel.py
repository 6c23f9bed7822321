"""An event channel of the dCache fake: subscriptions, the replay buffer and its one listener."""

import base64
import json
import time
from collections import deque

_EVENTS = "ACCESS ATTRIB CLOSE_WRITE CLOSE_NOWRITE CREATE DELETE DELETE_SELF"
_EVENTS += " MODIFY MOVE_SELF MOVED_FROM MOVED_TO OPEN"
EVENTS = {f"IN_{name}" for name in _EVENTS.split()}
MODIFIERS = {"IN_ONLYDIR"}
_UNASKED = {"IN_Q_OVERFLOW", "IN_IGNORED"}


class Channel:
    def __init__(self, url, owner, client_id, buffer_size):
        self.url, self.owner, self.client_id = url, owner, client_id
        self.timeout, self.left_at = 300, time.monotonic()
        self.subscriptions = {}
        self.listener = None
        self._buffer = deque(maxlen=buffer_size)
        self._next_id, self._ticked_at = 0, time.monotonic()

    def subscribe(self, sort, target, selector):
        url = self._url(sort, target)
        if url in self.subscriptions:
            self.subscriptions[url]["flags"] = selector.get("flags")
            return 303, {"Location": url}, None
        self.subscriptions[url] = selector
        self._tell("NEW_SUBSCRIPTION", subscription=url)
        return 201, {"Location": url}, None

    def unsubscribe(self, url):
        del self.subscriptions[url]
        self._tell("SUBSCRIPTION_CLOSED", subscription=url)

    def watches(self):
        return {url: selector for url, selector in self.subscriptions.items() if "path" in selector}

    def notify(self, target, event):
        url = self._url("inotify", target)
        if url in self.subscriptions:
            wanted = set(self.subscriptions[url].get("flags") or ()) & EVENTS or EVENTS
            if event["mask"][0] in wanted | _UNASKED:
                self._publish("inotify", url, event)

    def end_watch(self, target):
        if (url := self._url("inotify", target)) in self.subscriptions:
            self.notify(target, {"mask": ["IN_IGNORED"]})
            self.unsubscribe(url)

    def tick(self, scale):
        for url, selector in self.subscriptions.items():
            if "delay" in selector and time.monotonic() - self._ticked_at >= selector["delay"] * scale:
                self._ticked_at = time.monotonic()
                self._publish("metronome", url, "tick")

    def connect(self, listener, last_id):
        self.dismiss("COMPETING_CLIENT")
        self.listener = listener
        if not last_id.isdecimal():
            return
        while self._buffer and self._buffer[0][0] != int(last_id):
            self._buffer.popleft()
        if not self._buffer:
            self._tell("EVENT_LOSS")
        for _, data in list(self._buffer)[1:]:
            listener.put(data)

    def disconnect(self, listener):
        if self.listener is listener:
            self.listener, self.left_at = None, time.monotonic()

    def dismiss(self, why=None):
        if self.listener:
            if why:
                self._tell(why)
            self.listener.put(None)
            self.disconnect(self.listener)

    def _url(self, sort, target):
        """The id is standard base64, and always has a '/' and a '+'."""
        key = base64.b64encode(b"\xff\xef\xbe" + bytes.fromhex(target)).decode()
        return f"{self.url}/subscriptions/{sort}/A{key}"

    def _publish(self, sort, url, event):
        content = json.dumps({"event": event, "subscription": url}, ensure_ascii=False)
        data = f"event: {sort}\nid: {self._next_id}\ndata: {content}\n\n".encode()
        self._buffer.append((self._next_id, data))
        self._next_id += 1
        if self.listener:
            self.listener.put(data)

    def _tell(self, sort, **more):
        if self.listener:
            self.listener.put(f"event: SYSTEM\ndata: {json.dumps({'type': sort, **more})}\n\n".encode())
