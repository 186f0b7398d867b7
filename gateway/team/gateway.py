"""The gateway of one person in a team, which is built with no query, and a cache of recent ones."""

import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Generic, TypeVar

from fold.gateway.delivery.buttons import Signer
from fold.gateway.delivery.channel import ConfiguredChannel
from fold.gateway.delivery.next_pass import NextPass
from fold.gateway.delivery.sender import Clock
from fold.gateway.rendering.runner import RenderRunner
from fold.gateway.runtime.gateway import ChannelPipeline, Gateway
from fold.gateway.runtime.logs import logger
from fold.gateway.team.home import TeamHome
from fold.gateway.team.person import KEY, Person
from fold.gateway.team.proofs.unproved import DeafIntake, deafened

T = TypeVar("T")


class PersonGateway(Gateway):
    """Threads come and go on it, so its channels are closed when the last has let go."""

    home: TeamHome

    def __init__(self, home: TeamHome, clock: Clock | None = None) -> None:
        name = home.person.name
        super().__init__(
            home,
            clock or (lambda: home.moment(None)),
            lambda message: logger.warning("%s: %s", name, message),
            home.checked_config,
            need_channel=False,
        )
        channels = [pipeline.configured for pipeline in self.pipelines.values()]
        weakref.finalize(self, _close, channels).atexit = False
        if not home.person.unproved:  # an address that was another's may have come free
            policies = [configured.policy for configured in channels]
            home.storage.next_pass = NextPass(policies, self.config.file.tidy.after, self.lateness)

    def mask(self, text: str, earlier: ChannelPipeline | None = None) -> str:
        """`earlier` may have a login that the config no longer has."""
        for pipeline in filter(None, (earlier, *self.pipelines.values())):
            text = "\n".join(map(pipeline.configured.mask, text.splitlines()))
        return text

    def count_replies(self, pipeline: ChannelPipeline, replies: int) -> None:
        if not isinstance(pipeline.intake, DeafIntake):
            self.home.team.counters.count_replies(pipeline.configured, replies)

    def hearing(self, configured: ConfiguredChannel) -> ChannelPipeline:
        """A pipeline that takes replies with no question of proof."""
        return super()._pipeline(configured)

    def _signer(self) -> Signer:
        return Signer(self.home.opened(KEY), self.home.person.log_id)

    def _pipeline(self, configured: ConfiguredChannel) -> ChannelPipeline:
        pipeline = self.hearing(configured)
        return deafened(pipeline) if configured.name in self.home.person.unproved else pipeline

    def _renders(self) -> RenderRunner:
        return RenderRunner(self.journal, self.ledger, self.config.reader, self.home.team.resources)


class Recent(Generic[T]):
    """Something for each of the people last seen, until their config or proofs change."""

    def __init__(self, make: Callable[[Person], T], most: int) -> None:
        self._make, self._most, self._lock = make, most, threading.Lock()
        self._kept: OrderedDict[int, tuple[Person, T]] = OrderedDict()

    def get(self, person: Person) -> T:
        self.put(person, thing := self.take(person, leave=True))
        return thing

    def take(self, person: Person, *, leave: bool = False) -> T:
        """For the caller alone, until it is put back."""
        with self._lock:
            found = self._kept.get(person.id) if leave else self._kept.pop(person.id, None)
        return found[1] if found and found[0] == person else self._make(person)

    def put(self, person: Person, thing: T, *, if_room: bool = False) -> None:
        with self._lock:
            if if_room and len(self._kept) >= self._most:
                return
            self._kept[person.id] = replace(person, files={}), thing
            self._kept.move_to_end(person.id)
            if len(self._kept) > self._most:
                self._kept.popitem(last=False)


def _close(channels: Iterable[ConfiguredChannel]) -> None:
    for configured in channels:
        configured.channel.close()
