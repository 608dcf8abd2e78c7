"""Load the retention rule that a user gives to `winnow retain`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from winnow.config.load import read_config, validated
from winnow.config.retention_spec import OWN, needs, parse_generations, rule_problems
from winnow.config.settings import Guard, Lineage, Retention
from winnow.errors import WinnowError
from winnow.retention import Rule

RuleSource = str | os.PathLike[str] | Mapping[str, Any] | Rule
_CURE = "A rule file has lines such as `generations: window:3` and `top_share: 0.5`."


class LoadedRule(NamedTuple):
    settings: Retention
    guard: Guard | None
    own: Rule | None = None

    @property
    def is_own(self) -> bool:
        return parse_generations(self.settings.generations)[0] == OWN

    @property
    def needs_basins(self) -> bool:
        return "standing" in needs(self.settings, self.guard is not None)


def load_rule(given: RuleSource) -> LoadedRule:
    """Load a rule from a name such as `window:3`, a YAML file, its keys, or a function."""
    if callable(given):
        name = f"{given.__module__}.{getattr(given, '__name__', type(given).__name__)}"
        return LoadedRule(Retention(generations=name), None, given)
    place, keys = "the rule", given
    if isinstance(given, str | os.PathLike):
        path = Path(given)
        if path.suffix.lower() in (".yaml", ".yml", ".json") or len(path.parts) > 1:
            place, keys = str(path), read_config(path, _CURE)
        else:
            keys = {"generations": str(given).strip()}
    if not isinstance(keys, Mapping):
        raise WinnowError(f"{given!r} is no rule. Give a name such as `window:3`, or a YAML file.")
    if "retention" not in keys:  # or else it is written as a lineage is
        flat = {key: value for key, value in keys.items() if key != "guard"}
        keys = {"retention": flat, "guard": keys.get("guard")}
    lineage = validated(Lineage, keys, place)
    if (rule := lineage.retention) is None or lineage.objective:
        raise WinnowError(f"{place} needs a `retention`, such as `window:3`, and no `objective`.")
    if problem := next(rule_problems(rule), None):
        raise WinnowError(f"{place}: {problem}")
    kind, _ = parse_generations(rule.generations)
    if kind in ("adaptive", "revalidated") or rule.coreset:
        lacking = "`coreset` needs the model" if rule.coreset else f"`{kind}` needs the worlds"
        raise WinnowError(
            f"{place}: {lacking}, so only a study can run it. On logs, use `all`, `window:N`, "
            "`top:N` or `timescales:N`, with any step but `coreset`."
        )
    return LoadedRule(rule, lineage.guard)
