"""The settings of a lineage that overrides some of its study's."""

from collections.abc import Iterator, Mapping
from typing import Any

from winnow.config.settings import OVERRIDABLE, Connection, Study

_ONE_FOR_THE_STUDY = (
    *(
        f"{section}.{key}"
        for section in ("server", "summariser", "labeler")
        for key in Connection.model_fields
    ),
    "server.startup_seconds",
    "labeler.startup_seconds",
    "rl.weights",
)
# A fork goes on from its parent's model and worlds, and its verdict spans both lineages.
_FIXED_AT_A_FORK = (
    *("model", "warm_start", "rl.warm_start", "rl.rewrite_examples"),
    *("world.kind", "world.options", "world.hosts"),
    *("evaluation", "benchmarks", "offline", "humaneval", "summariser", "embedder", "diversity"),
)
_NEEDING_NOTHING: dict[str, Any] = {
    **dict.fromkeys(("lineages", "rollout", "offline", "diversity"), True),
    "sampling": {"temperature"},
    "training": {"steps", "epochs", "learning_rate", "rank", "alpha", "loss", "anchor"},
    "rl": {"steps", "learning_rate", "clip_low", "clip_high"},
    "evaluation": {"k", "attempts", "shards"},
}


def overridden(study: Study, name: str) -> dict[str, Any]:
    """The config of a study that has this lineage alone, with its overrides as its settings.

    A fork has its parent's overrides, and its own on top of them.
    """
    lineage = study.lineages[name]
    config = overridden(study, lineage.fork.lineage) if lineage.fork else study.model_dump()
    if "steps" in lineage.training:  # or the study's epochs would win over them
        config["training"]["epochs"] = None
    for section, own in lineage.overrides.items():
        config[section] = _merged(config[section], own, is_a_section=section != "benchmarks")
    rule = lineage.model_dump(include={"retention", "objective", "guard", "swept"})
    return config | {"lineages": {name: rule}}


def settings_of(study: Study, name: str) -> Study:
    """The settings under which a lineage of a checked study runs."""
    return Study.model_validate(overridden(study, name))


def distinct_needs(study: Study) -> dict[str, Study]:
    """The settings of each lineage that needs other software, data or room than those before it.

    The first entry is the study itself, under an empty name.
    """
    found = {study.model_dump_json(exclude=_NEEDING_NOTHING): ("", study)}
    for name in study.lineages:
        own = settings_of(study, name)
        found.setdefault(own.model_dump_json(exclude=_NEEDING_NOTHING), (name, own))
    return dict(found.values())


def _merged(shared: Mapping[str, Any], own: Mapping[str, Any], is_a_section: bool) -> Any:
    """Merge mappings at any depth. Within a setting that is a mapping, `null` removes a key."""
    merged = dict(shared)
    for key, value in own.items():
        if isinstance(value, dict) and isinstance(shared.get(key), dict):
            merged[key] = _merged(shared[key], value, is_a_section=False)
        elif value is None and not is_a_section:
            merged.pop(key, None)
        else:
            merged[key] = value
    return merged


def forbidden_overrides(study: Study, name: str) -> Iterator[str]:
    """Say which of a lineage's overrides it cannot have, and why."""
    lineage, own = study.lineages[name], settings_of(study, name)
    for setting in _differing(own, study, _ONE_FOR_THE_STUDY):
        yield (
            f"`{setting}` is the same for all lineages of a study. Set it at the top of the "
            "config, or run a study for each value."
        )
    if not lineage.fork:
        return
    fixed: tuple[str, ...] = _FIXED_AT_A_FORK
    if lineage.objective:  # it goes on training its parent's adapter
        fixed += ("training.rank", "training.alpha")
    if lineage.retention and lineage.retention.coreset:  # it adds up its parent's gradients
        fixed += ("training",)
    for setting in _differing(own, settings_of(study, lineage.fork.lineage), fixed):
        yield (
            f"this fork shares its first generations with `{lineage.fork.lineage}`, so it cannot "
            f"have another `{setting}`. Override it in that lineage, or remove `fork`."
        )


def _differing(one: Study, other: Study, settings: tuple[str, ...]) -> Iterator[str]:
    values = [study.model_dump(include=set(OVERRIDABLE)) for study in (one, other)]
    for setting in settings:
        section, _, key = setting.partition(".")
        mine, theirs = (it[section][key] if key else it[section] for it in values)
        if repr(mine) != repr(theirs):  # so that NaN does not differ from itself
            yield setting
