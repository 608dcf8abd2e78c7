"""Recognise a metric by the name under which a trainer logs it."""

import re
from collections.abc import Iterable
from functools import lru_cache

from winnow.logs.read import cells
from winnow.logs.read.rewards import is_total, kind_of, part_name


def _word(words: str) -> str:
    return rf"(?<![a-z])(?:{words})(?![a-z])"


def _has(words: str) -> str:
    return rf"(?=.*{_word(words)})"


def _lacks(words: str) -> str:
    return rf"(?!.*{_word(words)})"


STEPS = [
    "generation",
    r".*global_step",
    r"(?:grpo|ppo|rl|ei|rollout)_(?:step|iter|iteration)",
    "steps?",
    "iterations?|iter|round|checkpoint|update",
    r"(?:train|training|trainer|progress|current)[_/](?:step|iter|iteration)",
    r"(?:optimizer|optim|update|eval|val)[_/]step",
    "_step|epoch",
]
_EVALUATION = "eval|evals|evaluation|val|valid|validation|test|dev|held_?out|benchmark"
_BENCHMARKS = "mmlu|human_?eval|gsm8k|mbpp|hellaswag|ifeval|gpqa|bbh|arc|aime|math_?500"
_NAMED = rf"(?!train|reward|critic|env/).*(?:held_?out|benchmark|(?<![a-z])(?:{_BENCHMARKS})).*"
_NO_SCORE = _lacks(
    "length|len|runtime|tokens?|seconds?|time|count|num|n|total(?!_?(?:reward|score)|$)|size|"
    "entropy|kl|steps?|truncated|advantages?|penalty|threshold|weight|coef|margins?|samples"
)
_NO_FORMAT = r"(?!.*(?:format|xml))"
_SCORE = _NO_SCORE + _NO_FORMAT + r"(?!.*total$(?<!reward/total))"
_RIGHT = _has("acc|accuracy|success|solved?|correct|correctness|exact_match|em|win|pass(?:ed)?")
_OF_SEVERAL_TRIES = r"(?!.*pass(?:@|_at_|_)?(?:[2-9]|1\d|k))"
_EVALUATED = _has(_EVALUATION)
_TRAINING = _lacks(_EVALUATION)
_MEAN = r"(?:[_/](?:mean|avg))?"
_REPLY = "responses?|completions?|output|generation|generated|gen|decode|reply"
# Each metric's names, from the surest to the least sure.
PATTERNS = {
    "entropy": [
        rf"{_TRAINING}(?:.*/)?(?:policy_|mean_)?entropy{_MEAN}",
        rf"{_TRAINING}(?!.*(?:cross|coef|bonus|weight)).*entropy.*",
    ],
    "held_out": [
        r"(?:.*/)?(?:held_?out|benchmark)(?:_score)?",
        rf"{_SCORE}{_EVALUATED}{_OF_SEVERAL_TRIES}{_has('all|overall')}{_RIGHT}.*",
        rf"{_SCORE}{_OF_SEVERAL_TRIES}{_RIGHT}{_NAMED}",
        rf"{_SCORE}{_EVALUATED}{_OF_SEVERAL_TRIES}{_RIGHT}.*",
        rf"{_SCORE}(?=.*(?:acc|score|pass|match|reward)){_NAMED}",
        _SCORE + _NAMED,
        rf"{_SCORE}{_EVALUATED}(?:.*/|[a-z]+_)(?:mean_|avg_)?(?:reward|score){_MEAN}",
        rf"{_SCORE}{_EVALUATED}.*(?:acc|score|reward|pass|avg@).*",
    ],
    "kl": [
        rf"{_TRAINING}(?:.*/)?(?:mean_|ref_|reference_)?kl(?:_div|_divergence|_loss)?{_MEAN}",
        rf"{_TRAINING}{_lacks('coeff?|ctl|beta|target|weight')}{_has('kl')}.*",
    ],
    "train_success": [
        rf"{_TRAINING}{_SCORE}{_OF_SEVERAL_TRIES}{_lacks('all|none|any')}{_RIGHT}.*",
        rf"{_TRAINING}{_SCORE}(?:.*/)?(?:correct|success)",
    ],
    "train_reward": [
        rf"(?:train[_/]|training[_/])?(?:mean_|avg_|average_)?(?:total_)?rewards?{_MEAN}",
        rf"{_TRAINING}(?:.*/)?(?:mean_|avg_|average_)?(?:raw_|episode_)?scores?{_MEAN}",
        rf"{_TRAINING}(?:.*/)?(?:mean_|avg_)?(?:raw_|episode_|total_|final_)?rewards?"
        rf"(?:/total|/all)?{_MEAN}",
    ],
    "reply_length": [
        rf"{_TRAINING}(?:.*/|train_)?(?:mean_|avg_|average_)?(?:{_REPLY})[_/](?:mean_|avg_)?"
        rf"(?:token_)?(?:length|len|tokens){_MEAN}",
        rf"{_TRAINING}(?:.*/)?(?:(?:mean|avg)_(?:num_tokens|length|len)|ac_tokens_per_turn)",
    ],
    "truncated": [
        rf"{_TRAINING}(?:.*/)?(?:completions/clipped_ratio|response_length/clip_ratio)",
        rf"{_TRAINING}{_lacks('prompts?|num|count')}{_has('truncated|truncation')}.*",
    ],
    "equal_rewards": [
        rf"{_TRAINING}{_lacks('num|count|non')}.*zero_(?:std|var|variance|adv|advantage).*"
    ],
    "grad_norm": [r"(?:.*/|policy_)?grad(?:ient)?_norm" + _MEAN],
    "clip_fraction": [r"(?:.*/)?(?:(?:pg_|ppo_)?clip_?frac(?:tion)?|clip_ratio/region_mean)"],
}
SHARES = ("train_success", "truncated", "equal_rewards")
_SIZE = (
    r"(?:.*/|(?:eval|val|test)_)?(?:(?:num|n|total)_(?:eval_|val_)?"
    r"(?:rollouts|examples|samples|episodes|responses{more})|n|total|count|size)"
)
# Training has several attempts at each question, so there only a count of attempts will do.
_SIZES = {True: _SIZE.format(more="|questions|problems"), False: _SIZE.format(more="")}
_NO_MEAN = re.compile(
    r"^(?:timing|time|perf|profiling)(?![a-z])|__(?:min|max)$|_std_err$|(?<![a-z])(?<!zero_)"
    r"(?:std|stdev|stderr|se|var|variance|min|max|best|worst|maj|median|p\d\d)(?![a-z])"
)
_LOWER_IS_BETTER = re.compile(_word("loss|perplexity|ppl|nll|error"))


@lru_cache(maxsize=4096)
def plain_key(key: str) -> str:
    """Return a key's plain name, without the run's name that W&B puts before it."""
    return cells.plain_name(key.rpartition(" - ")[2])


def is_heading(cell: str) -> bool:
    return len(cell) < 200 and bool(step_keys([cell]) or meanings(plain_key(cell)))


def step_keys(keys: Iterable[str]) -> list[str]:
    """Return the keys that may hold the training step, the likeliest first."""
    named = [(key, plain_key(key)) for key in keys]
    return [key for pattern in STEPS for key, name in named if re.fullmatch(pattern, name)]


@lru_cache(maxsize=4096)
def is_evaluation(name: str) -> bool:
    return bool(re.match(_EVALUATED, name))


@lru_cache(maxsize=4096)
def is_size(name: str, of_evaluation: bool) -> bool:
    """Say whether a plain name is that of the number of episodes behind a score."""
    return is_evaluation(name) == of_evaluation and bool(re.fullmatch(_SIZES[of_evaluation], name))


def lower_is_better(name: str) -> bool:
    return bool(_LOWER_IS_BETTER.search(name))


@lru_cache(maxsize=4096)
def meanings(name: str) -> dict[str, int]:
    """Return the metrics that a plain name may mean. The surer the name, the lower its rank."""
    if len(name) > 200 or _NO_MEAN.search(name):
        return {}
    found = {}
    for metric, patterns in PATTERNS.items():
        ranks = (rank for rank, pattern in enumerate(patterns) if re.fullmatch(pattern, name))
        if (rank := next(ranks, None)) is not None:
            found[metric] = rank
    if "equal_rewards" not in found and (part := _reward_part(name)):
        found[f"{'held_out' if is_evaluation(name) else 'reward'}/{part}"] = 0
    return found


def _reward_part(name: str) -> str | None:
    """Return the reward component that a key is the mean of, as `rewards/format/mean` is."""
    segments = [part for part in map(part_name, name.split("@")[0].split("/")) if part]
    if not segments or is_total(part := segments[-1]):
        return None
    is_named = re.search(rf"(?:^|/|_)rewards/|_reward(?:_func)?{_MEAN}$", name)
    is_known = kind_of(part) != "other" and re.match(_NO_SCORE + _OF_SEVERAL_TRIES, name)
    return part if is_named or is_known else None
