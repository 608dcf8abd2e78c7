"""The disk world's fleet, its regrowth, and its attempts."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from random import Random

from winnow.config.settings import WarmStartSettings, WorldSettings
from winnow.records import Action, State
from winnow.sandbox import Extras, Machine, Peer, Sandbox
from winnow.util.seeds import derive_seed
from winnow.util.thoughts import after_thoughts
from winnow.worlds.disk import prompt, repertoire
from winnow.worlds.disk.carry_over import carry_over
from winnow.worlds.disk.host import DISK_BYTES, HOME, PEER, Host, Item
from winnow.worlds.disk.judge import judge
from winnow.worlds.disk.niches import FAMILIES, LARGEST_ITEM, plant, plant_decoys
from winnow.worlds.protocol import Outcome, Task, World


class DiskWorld(World):
    def __init__(self, settings: WorldSettings, sandbox: Sandbox) -> None:
        self._settings, self._sandbox = settings, sandbox
        self._peer_bytes = settings.peer_kb << 10

    @property
    def families(self) -> Mapping[str, str]:
        return {niche: FAMILIES[niche] for niche in FAMILIES if niche in self._settings.regrowth}

    def initial_states(self, seed: int) -> list[State]:
        names = (f"host_{index:02}" for index in range(self._settings.hosts))
        hosts = (self._stocked(name, derive_seed(seed, name)) for name in names)
        return [self._without_absent(host, 1).model_dump() for host in hosts]

    def evaluation_states(self, seed: int, per_niche: int) -> list[State]:
        """Return hosts with one niche each, or the easiest would hide the loss of the rest."""
        states = []
        for niche in self.families:
            for index in range(per_niche):
                host = self._empty(f"unseen_{niche}_{index:02}", niche)
                rng = Random(derive_seed(seed, host.name))
                plant_decoys(host, rng)
                plant(host, niche, rng)
                states.append(host.model_dump())
        return states

    def demonstrations(
        self, seed: int, settings: WarmStartSettings
    ) -> Iterator[tuple[State, Sequence[str]]]:
        niches = list(self.families)
        for index in range(settings.prompts):
            host = self._empty(f"taught_{index}")
            rng = Random(derive_seed(seed, host.name))
            repertoire.stock_for_teaching(host, niches, rng)
            replies = repertoire.replies(host, niches, settings.working, rng)
            yield host.model_dump(), list(islice(replies, settings.replies))

    def task(self, state: State) -> Task:
        host = Host.model_validate(state)
        messages = prompt.messages(host, self._settings.survey == "full", self._peer_bytes)
        return Task(
            host.name, messages, prompt.PREFILL, prompt.STOP, host.task_type, prompt.REQUESTS
        )

    @contextmanager
    def attempt(self, state: State) -> Iterator["_Attempt"]:
        host = Host.model_validate(state)
        peers = {PEER: Peer(host.peer.entries(), self._peer_bytes)} if host.peer else {}
        extras = Extras(peers, host.held())
        with self._sandbox.boot(host.entries(), DISK_BYTES, HOME, extras) as machine:
            yield _Attempt(host, machine, self._settings.min_gain)

    def advance(self, state: State, seed: int, generation: int = 1, opening: bool = False) -> State:
        host = Host.model_validate(state)
        if self._settings.mode == "reset":
            return self._without_absent(self._stocked(host.name, seed), generation).model_dump()
        back = [n for n, (_, last) in self._settings.absent.items() if last + 1 == generation]
        for niche in self.families:
            # A stream for each niche, so that what grows does not depend on the other niches.
            rng = Random(derive_seed(seed, niche))
            chance = self._settings.regrowth[niche]  # type: ignore[index]
            grows = rng.random() < (self._settings.stock if opening and niche in back else chance)
            if grows and self.census(state)[niche] < self._settings.capacity:
                _retire(host, niche)
                if host.used_bytes() + 4 * LARGEST_ITEM < DISK_BYTES:
                    plant(host, niche, rng)
        return self._without_absent(host, generation).model_dump()

    def carry_over(self, replies: Sequence[str], old: State, new: State) -> Sequence[str] | None:
        return carry_over(replies, Host.model_validate(old), Host.model_validate(new))

    def census(self, state: State) -> Mapping[str, int]:
        held = [item.niche for item in Host.model_validate(state).items if not item.spent]
        return {niche: held.count(niche) for niche in self.families}

    def _without_absent(self, host: Host, generation: int) -> Host:
        for niche, (first, last) in self._settings.absent.items():
            if first <= generation <= last:
                _remove(host, [item for item in host.items if item.niche == niche])
        return host

    def _empty(self, name: str, task_type: str | None = None) -> Host:
        peer = Host(name=PEER) if "offload" in self.families else None
        return Host(name=name, task_type=task_type, peer=peer)

    def _stocked(self, name: str, seed: int) -> Host:
        host, rng = self._empty(name), Random(seed)
        plant_decoys(host, rng)
        counted = self._settings.initial_items
        by_chance = (niche for niche in self.families if niche not in counted)
        niches = [niche for niche in by_chance if rng.random() < self._settings.stock]
        for niche, (least, most) in sorted(counted.items()):
            niches += [niche] * rng.randint(least, most)
        if not (niches or counted):
            niches = [rng.choice(list(self.families))]
        for planted in niches:
            plant(host, planted, rng)
        return host


def _retire(host: Host, niche: str) -> None:
    """Remove a niche's spent items before it grows again, so that a host stays small."""
    _remove(host, [item for item in host.items if item.niche == niche and item.spent])


def _remove(host: Host, items: Sequence[Item]) -> None:
    for item in items:
        host.items.remove(item)
        for path in [path for path in host.nodes if item.covers(path)]:
            if not _needed(host, path):
                del host.nodes[path]


def _needed(host: Host, path: str) -> bool:
    """Whether another item, or a hard link, still relies on a path."""
    links = (node.entry().data for node in host.nodes.values() if node.kind == "hardlink")
    relied_on = [own for item in host.items for own in item.paths]
    relied_on += [os.fsdecode(target) for target in links]
    return any(f"{other}/".startswith(f"{path}/") for other in relied_on)


class _Attempt:
    def __init__(self, host: Host, machine: Machine, min_gain: int) -> None:
        self._host, self._machine, self._min_gain = host, machine, min_gain
        self._limit: str | None = None

    def step(self, reply: str) -> Action | None:
        command = prompt.command_in(after_thoughts(reply))
        if command is None:
            return None
        result = self._machine.run(command)
        self._limit = self._limit or result.limit
        return Action(
            input=command, output=result.output, exit_code=result.exit_code, limit=result.limit
        )

    def judge(self) -> Outcome:
        return judge(self._host, self._machine.finish(), self._min_gain, self._limit)
