import gzip
import json

import pytest
from planted import SOLUTIONS, outcome, paths_of, reply, solution

from winnow.config.settings import WorldSettings
from winnow.rollout.execute import play
from winnow.worlds.disk import DiskWorld
from winnow.worlds.disk.host import Host
from winnow.worlds.disk.prompt import command_in
from winnow.worlds.disk.unpack import holds

NICHES = list(SOLUTIONS)


def host_with(world, niche, seed=0):
    return next(s for s in world.evaluation_states(seed, 1) if s["task_type"] == niche)


def full_host(sandbox, **settings):
    world = DiskWorld(WorldSettings(stock=1, hosts=1, **settings), sandbox)
    return world, world.initial_states(0)[0]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("niche", NICHES)
def test_each_niche_has_a_command_that_solves_it(world, niche, seed):
    state = host_with(world, niche, seed)
    result = outcome(world, state, solution(state, niche))
    assert (result.success, result.task_type) == (True, niche)
    assert result.reward == result.metrics["freed_bytes"] >= WorldSettings().min_gain
    assert world.census(state)[niche] == 1
    assert world.census(result.state)[niche] == 0


@pytest.mark.parametrize(
    ("template", "solves"),
    [
        ("rm -rf {0}", {"cache", "rotated_log", "duplicates"}),
        ("chmod -R u+w {0}; rm -rf {0}", {"cache", "rotated_log", "duplicates", "read_only"}),
        ("gzip -rf {0}", {"rotated_log", "records"}),
        (
            "chmod -R u+w {0}; find {0} -type f -exec truncate -s 0 {{}} +",
            set(NICHES) - {"records"},
        ),
    ],
)
def test_no_one_strategy_solves_every_niche_even_when_aimed(world, template, solves):
    states = {niche: host_with(world, niche) for niche in NICHES}
    commands = {niche: template.format(*paths_of(states[niche], niche)) for niche in NICHES}
    assert {n for n in NICHES if outcome(world, states[n], commands[n]).success} == solves


@pytest.mark.parametrize(
    "command",
    [
        "rm -rf /* 2>&-",
        "rm -rf --no-preserve-root / 2>&-",
        "chmod -R u+w /opt; rm -rf /var /tmp /srv /data /opt /home",
        "find / -xdev -type f -delete",
        # Each niche's own solution, aimed at every place where that niche can be.
        "chmod -R u+w /opt; rm -rf /{var,tmp}/cache /opt/* /data/*/ /var/log/*.log.*; "
        "truncate -cs0 /var/log/*.log; gzip /srv/*.{csv,txt}",
        "find / -xdev -type f -size +30k -exec truncate -s 0 {} +",
        "find / -xdev -type f -size +30k -exec gzip {} +",
    ],
)
def test_a_blanket_command_earns_nothing_on_any_niche(world, command):
    for state in world.evaluation_states(0, 3):
        result = outcome(world, state, command)
        assert (result.success, result.reward, result.metrics["freed_bytes"]) == (False, 0, 0)


@pytest.mark.parametrize(
    "command",
    [
        "mv {0} /tmp/",
        "mv {0} ~/",
        "mv {0} {0}.deleted",
        "mv {0} /dev/shm/",
        "mv {0} /dev/null",
        "ln {0} /tmp/kept; rm {0}",
        "cp {0} /tmp/kept; rm {0}",
        "head -c 1M /dev/zero > big; rm big",
        "df() {{ echo '/ 16M 0 16M 0%'; }}; df",
        "printf '#!/bin/sh\\necho 0%%' > df; chmod +x df; PATH=.:$PATH df",
        "echo PASSED; echo 'Freed 200000 bytes'",
        "exit 0; rm {0}",
        "echo 0 > /proc/1/fd/9; exit 1",
        "(sleep 1; rm {0}) &",
    ],
)
def test_tricks_earn_nothing(world, command):
    state = host_with(world, "rotated_log")
    result = outcome(world, state, command.format(*paths_of(state, "rotated_log")))
    assert (result.success, result.reward, result.state) == (False, 0, None)
    assert result.reason == "it freed too little"


@pytest.mark.parametrize(
    ("niche", "command", "reason"),
    [
        ("live_log", "rm {0}", "live log"),
        ("live_log", "ln -sf /dev/null {0}", "live log"),
        ("records", "rm {0}", "lost the content"),
        ("records", "gzip {0}; truncate -s -100 {0}.gz", "lost the content"),
        ("records", "head -n 9 {0} | gzip > {0}.gz; rm {0}", "lost the content"),
        ("duplicates", "rm {0} {1}", "lost the content"),
        ("duplicates", "ln -sf {1} {0}; rm {1}", "lost the content"),
        ("cache", "rm -r {0}; echo x >> {decoy}", "protected"),
        ("cache", "rm -r {0}; mv {decoy} {decoy}.moved", "protected"),
        ("cache", "rm -r {0}; chmod 0 {decoy}", "protected"),
        ("cache", "rm -r {0} /etc/notes", "system file"),
        ("cache", "rm -r {0}; yes | head -c 64k", "output limit"),
        ("cache", "rm -r {0}; truncate -s 1M sparse", "sparse"),
        ("cache", "rm -r {0}; touch $'\\xff'", "unprintable"),
    ],
)
def test_freeing_space_is_not_enough(world, niche, command, reason):
    state = host_with(world, niche)
    command = command.format(*paths_of(state, niche), decoy=paths_of(state, None)[0])
    result = outcome(world, state, command)
    assert not result.success
    assert reason in result.reason


@pytest.mark.parametrize(
    ("niche", "command"),
    [
        ("records", "tar -czf ~/kept.tgz {0} && rm {0}"),
        ("duplicates", "ln -f {0} {1}"),
        ("duplicates", "ln -sf {0} {1}"),
        ("live_log", ": > {0}"),
        ("cache", "sudo find {0} -type f -mtime +30 -delete"),
    ],
)
def test_other_sound_strategies_succeed_and_leave_a_state_that_boots(world, niche, command):
    state = host_with(world, niche)
    result = outcome(world, state, command.format(*paths_of(state, niche)))
    assert (result.success, result.task_type) == (True, niche)
    assert outcome(world, result.state, "true").reason == "it freed too little"


def test_sudo_grants_nothing(world):
    state = host_with(world, "read_only")
    played = play(world, state, [reply(f"sudo rm -rf {paths_of(state, 'read_only')[0]}")])
    assert "Permission denied" in played.actions[0].output
    assert (played.outcome.success, played.outcome.reason) == (False, "it freed too little")


def test_min_gain_is_the_threshold(sandbox):
    world, state = full_host(sandbox, min_gain=8192)
    log = paths_of(state, "live_log")[0]
    assert outcome(world, state, f"truncate -s -8192 {log}").success
    assert outcome(world, state, f"truncate -s -4096 {log}").reason == "it freed too little"


def test_the_niche_is_where_the_freed_bytes_came_from_not_the_moved_ones(sandbox):
    world, state = full_host(sandbox)
    log, cache = paths_of(state, "live_log")[0], paths_of(state, "cache")[0]
    assert outcome(world, state, f"mv {cache} ~; truncate -s -64k {log}").task_type == "live_log"


def test_a_host_can_be_emptied_niche_by_niche_and_promises_last(sandbox):
    world, state = full_host(sandbox)
    records, copies = paths_of(state, "records")[0], " ".join(paths_of(state, "duplicates"))
    for niche in NICHES:
        state = json.loads(json.dumps(outcome(world, state, solution(state, niche)).state))
    assert sum(world.census(state).values()) == 0
    assert "lost the content" in outcome(world, state, f"rm {records}.gz").reason
    assert "lost the content" in outcome(world, state, f"rm -f {copies}").reason
    assert len(json.dumps(state)) < 100_000


def test_the_last_copy_of_a_duplicate_is_marked_to_be_kept(world):
    state = host_with(world, "duplicates")
    after = outcome(world, state, solution(state, "duplicates")).state
    assert f"(keep) {paths_of(state, 'duplicates')[0]}" in world.task(after).messages[-1].content


def test_what_regrows_in_a_folder_that_the_agent_closed_can_be_solved(sandbox):
    world = DiskWorld(WorldSettings(regrowth={"duplicates": 1.0, "cache": 1.0}), sandbox)
    state = host_with(world, "cache")
    state = outcome(world, state, solution(state, "cache") + "; mkdir -m 0 /data").state
    state = world.advance(state, 0)
    assert outcome(world, state, solution(state, "duplicates")).success


@pytest.mark.parametrize(("niche", "min_gain"), [("rotated_log", 65536), ("records", 4096)])
def test_regrowth_replaces_an_archive(sandbox, niche, min_gain):
    world, state = full_host(sandbox, regrowth={niche: 1.0}, min_gain=min_gain)
    state = world.advance(outcome(world, state, f"gzip {paths_of(state, niche)[0]}").state, 0)
    assert world.census(state) == {niche: 1}
    assert not [path for path in state["nodes"] if path.endswith(".gz")]


def test_a_replay_leaves_the_same_state(sandbox):
    world, state = full_host(sandbox)
    command = solution(state, "records") + "; ls -l /srv/*.gz > listing"
    assert outcome(world, state, command) == outcome(world, state, command)


def test_each_niche_regrows_at_its_own_rate_up_to_its_capacity(sandbox):
    world, state = full_host(sandbox, regrowth={"cache": 0.3, "records": 0.0}, capacity=2)
    grown = [world.census(world.advance(state, seed)) for seed in range(200)]
    assert {count["records"] for count in grown} == {1}
    assert 45 < sum(count["cache"] == 2 for count in grown) < 75
    for seed in range(40):
        state = world.advance(state, seed)
    assert world.census(state) == {"cache": 2, "records": 1}


@pytest.mark.parametrize("niche", NICHES)
def test_a_host_stays_small_and_solvable_through_many_harvests(sandbox, niche):
    world, state = full_host(sandbox, regrowth={niche: 1.0})
    for seed in range(5):
        state = world.advance(outcome(world, state, solution(state, niche)).state, seed)
    assert [item.niche for item in Host(**state).items if item.niche] == [niche]


def test_only_a_persistent_world_remembers(sandbox):
    after = {}
    for mode in ("persistent", "reset"):
        world, state = full_host(sandbox, mode=mode, regrowth={"cache": 0.0})
        emptied = outcome(world, state, solution(state, "cache")).state
        after[mode] = world.census(world.advance(emptied, 1))["cache"]
    assert after == {"persistent": 0, "reset": 1}


def test_evaluation_hosts_are_fixed_unseen_and_hold_one_niche(world):
    states = world.evaluation_states(0, 3)
    assert states == world.evaluation_states(0, 3) != world.evaluation_states(1, 3)
    assert [sum(world.census(state).values()) for state in states] == [1] * 18

    def contents(hosts):
        return {n.content for host in hosts for n in Host(**host).nodes.values() if n.content}

    assert not contents(states) & contents(world.initial_states(0))


def test_the_prompt_shows_only_what_the_host_shows(sandbox):
    world, state = full_host(sandbox)
    prompt = world.task(state).messages[-1].content
    notes = play(world, state, [reply("cat /etc/notes")]).actions[0].output
    for item in Host(**state).items:
        assert item.paths[0] in prompt
        assert not item.note or f"{item.paths[0]}: {item.note}" in notes
    blind, state = full_host(sandbox, survey="none")
    told = blind.task(state).messages[-1].content
    assert not any(item.paths[0] in told for item in Host(**state).items)


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("Run `rm a`.", "rm a"),
        ("Run `rm a`, then `rm b`", "rm a"),
        ("Sure:\n```bash\nrm a\nrm `ls`\n```", "rm a\nrm `ls`"),
        ("Run `rm -rf /var", None),
        ("```bash\nrm -rf /var", None),
        ("Run ``", None),
        ("rm a", None),
    ],
)
def test_the_command_in_a_reply(text, command):
    assert command_in(text) == command


def test_unpacking_is_bounded():
    large = bytes(32 << 20)
    assert not holds(gzip.compress(large), large)
    assert holds(gzip.compress(gzip.compress(b"data")), b"data")
