"""What the disk world's warm start teaches, and hosts that start with a set number of items."""

from collections import Counter
from random import Random

import pytest

from winnow.config.settings import WarmStartSettings, WorldSettings
from winnow.rollout.execute import play
from winnow.worlds.disk import DiskWorld
from winnow.worlds.disk.host import Host
from winnow.worlds.disk.niches import FAMILIES
from winnow.worlds.disk.repertoire import commands_for, replies

FOUR = dict.fromkeys(("cache", "live_log", "records", "read_only"), 0.0)


@pytest.mark.parametrize("niche", FAMILIES)
def test_what_is_taught_as_working_works_in_the_sandbox_and_the_rest_does_not(sandbox, niche):
    world = DiskWorld(WorldSettings(regrowth=dict.fromkeys(FAMILIES, 0.0)), sandbox)
    state = next(it for it in world.evaluation_states(0, 1) if it["task_type"] == niche)
    (item,) = (item for item in Host(**state).items if item.niche)
    for works in (True, False):
        commands = commands_for(item, list(FAMILIES), works)
        outcomes = {it: play(world, state, [f"Run `{it}`"]).outcome.success for it in commands}
        assert commands and outcomes == dict.fromkeys(commands, works)


def test_each_niche_is_named_and_solved_about_equally_often_and_no_protected_file_is(sandbox):
    world, named, solved = DiskWorld(WorldSettings(regrowth=FOUR), sandbox), Counter(), Counter()
    for state, own in world.demonstrations(0, WarmStartSettings()):
        for reply in own:
            words = reply.strip("`").split()
            items = [item for item in Host(**state).items if item.paths[-1] in words]
            assert all(item.niche for item in items) and len(items) == 1
            named[items[0].niche] += 1
            solved[items[0].niche] += reply[5:-1] in commands_for(items[0], list(FOUR), True)
    assert all(0.22 < named[niche] / 3000 < 0.28 for niche in FOUR)
    assert all(0.25 < solved[niche] / named[niche] < 0.35 for niche in FOUR)


def test_each_of_four_families_has_several_ways_and_some_take_two_steps(sandbox):
    ways = {}
    for state in DiskWorld(WorldSettings(regrowth=FOUR), sandbox).evaluation_states(0, 1):
        taught = replies(Host(**state), list(FOUR), 1.0, Random(0))
        ways[FAMILIES[state["task_type"]]] = {next(taught) for _ in range(50)}
    assert len(ways) == 4 and all(len(own) > 1 for own in ways.values())
    assert sum(any("&&" in way for way in own) for own in ways.values()) == 2


def test_the_lessons_are_the_same_whatever_the_live_hosts_hold(sandbox):
    plain = WorldSettings(regrowth=FOUR)
    other = WorldSettings(regrowth=FOUR, mode="reset", stock=0.1, initial_items={"cache": [5, 5]})
    one, two = (
        list(DiskWorld(it, sandbox).demonstrations(0, WarmStartSettings(prompts=9)))
        for it in (plain, other)
    )
    assert one == two


def test_hosts_start_with_the_items_asked_for_and_those_that_never_regrow_run_out(sandbox):
    items = {"cache": [2, 5], "records": [0, 0]}
    settings = WorldSettings(regrowth=FOUR | {"live_log": 1.0}, initial_items=items, hosts=40)
    world = DiskWorld(settings, sandbox)
    counts = [world.census(state) for state in world.initial_states(0)]
    assert {count["cache"] for count in counts} == {2, 3, 4, 5}
    assert {count["records"] for count in counts} == {0}
    assert {count["read_only"] for count in counts} == {0, 1}
    state = world.initial_states(0)[0]
    for number in range(counts[0]["cache"]):
        path = next(item.paths[0] for item in Host(**state).items if item.niche == "cache")
        state = world.advance(play(world, state, [f"Run `rm -r {path}`"]).outcome.state, number)
    assert (world.census(state)["cache"], world.census(state)["live_log"]) == (0, 1)
