"""Logs of a scripted policy whose course is known. For tests only."""

from random import Random

GOOD = {"cache": "rm -rf {}", "log": "truncate -s 0 {}", "table": "gzip {}", "video": "scp {} b:"}
WEAK = {"cache": "shred {}", "log": "logrotate {}", "table": "sqlite3 {}", "video": "ffmpeg -i {}"}


def policy(weak=0.4, taken_over=()):
    """Each task type's commands, with their shares and their chances of success."""
    return {
        kind: [(GOOD["cache"], 1, 0)]
        if kind in taken_over
        else [(GOOD[kind], 1 - weak, 0.9), (WEAK[kind], weak, 0.4)]
        for kind in GOOD
    }


STEADY = [policy()] * 6
PRUNING = [policy(weak) for weak in (0.6, 0.4, 0.15, 0.02, 0, 0, 0, 0)]
COLLAPSE = PRUNING[:5] + [policy(0, ["table", "video"])] * 2


def logs(course, tasks=60, attempts=8, fresh=False, typed=True, mixes=None, seed=0):
    """`mixes` gives each generation the task types that it poses, in turn."""
    rng, rows = Random(seed), []
    for generation, commands in enumerate(course, 1):
        kinds = mixes[generation - 1] if mixes else list(commands)
        for task in range(tasks):
            kind = kinds[task % len(kinds)]
            shares = [share for _, share, _ in commands[kind]]
            for command, _, chance in rng.choices(commands[kind], shares, k=attempts):
                rows.append(
                    {
                        "generation": generation,
                        "task": f"t{generation}-{task}" if fresh else f"t{task}",
                        "success": rng.random() < chance,
                        "text": f"df -h; {command.format(f'/srv/f{rng.randrange(999)}')}; df -h",
                        **({"task_type": kind} if typed else {}),
                    }
                )
    return rows


def signal(name, *values):
    return [{"step": number, name: value} for number, value in enumerate(values, 1)]
