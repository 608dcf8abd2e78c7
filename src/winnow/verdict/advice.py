"""What to change, for the signals that raised an alarm and the kind of loop."""

from collections.abc import Mapping

from winnow.verdict.finding import Finding
from winnow.verdict.result import Verdict
from winnow.verdict.run import Loop

_LOOPS = {"rejection": "With rejection sampling", "rl": "With RL"}
_CURES = {
    "clusters": {
        "rejection": "cap any one cluster's share of the training set, and put back a few "
        "episodes of each lost basin",
        "rl": "replay elites: add a small likelihood loss on one stored success of each strategy, "
        "lost basins included",
    },
    "pass_at_k": {
        "rejection": "widen the window of generations that you train on, and keep the successes "
        "of rarely solved tasks",
        "rl": "raise the upper clipping bound (0.28 against 0.2 is usual), and replay stored "
        "successes of the tasks that are no longer solved",
    },
    "held_out": {
        "rejection": "mix general rehearsal rows into the training set, and train from the base "
        "model each time",
        "rl": "add or raise a KL penalty towards the starting model, or lower the learning rate",
    },
    "variance": {
        "rejection": "draw successes at random in place of the top scores, or stop: further "
        "generations narrow the model for no gain",
        "rl": "stop here, or add harder prompts: further steps narrow the model for no gain",
    },
    "entropy": {
        "rejection": "train for fewer epochs on a wider window, and sample at a higher temperature",
        "rl": "raise the upper clipping bound, take fewer updates on each batch, or add a KL term",
    },
}


def advice(
    verdict: Verdict, findings: Mapping[str, Finding], loop: Loop | None, last_healthy: int | None
) -> list[str]:
    if verdict == "inconclusive":
        return []
    if verdict == "pruning" and findings["variance"].reading == "collapsing":
        return [
            "The model has about one strategy left, and nothing to fall back on if the tasks "
            "change. Keep an earlier checkpoint, and one episode of each basin."
        ]
    if verdict in ("steady", "pruning"):
        return ["Change nothing. Keep one episode of each basin, in case it is needed again."]
    alarms = [name for name in _CURES if findings[name].reading == "collapsing"]
    back = "Go back to" if verdict == "collapse" else "Keep"
    lines = [f"{back} the checkpoint of generation {last_healthy}."] * (last_healthy is not None)
    lines += [
        f"{opening}, {_CURES[name][kind]}."
        for kind, opening in _LOOPS.items()
        if loop in (kind, None)
        for name in alarms
    ]
    return [*lines, "Add no diversity bonus to the reward: it keeps failing strategies alive too."]
