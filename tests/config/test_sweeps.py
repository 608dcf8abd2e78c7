"""Lineages that override settings, and the sweeps that write them."""

import pytest
import yaml

from winnow.config.layers import read_study
from winnow.config.load import validate_study
from winnow.config.overrides import distinct_needs, settings_of
from winnow.config.settings import OVERRIDABLE, Study
from winnow.errors import WinnowError
from winnow.results.tables.io import StudyInfo

PLAIN = "lineages: {a: {retention: all}}\n"
GRPO = "world: {kind: sql}\nlineages: {a: {objective: grpo}}\n"
FORK = "lineages: {a: {retention: all}, b: {fork: {lineage: a, generation: 3}, retention: "


def study_of(text):
    return validate_study({"name": "s"} | yaml.safe_load(text), "config.yaml")


def test_every_section_can_be_overridden():
    whole = {"format", "name", "seeds", "generations", "lineages", "sweep", "wandb"}
    assert set(OVERRIDABLE) == Study.model_fields.keys() - whole


def test_an_override_changes_its_own_keys_and_a_fork_inherits_it():
    study = study_of("""
        training: {epochs: 2, rank: 4}
        world: {regrowth: {cache: 0.1, records: 0.2, live_log: 0.3}}
        lineages:
          a: {retention: all, training: {steps: 5}, world: {regrowth: {cache: 1, records: null}}}
          b: {retention: all, fork: {lineage: a, generation: 3}, training: {learning_rate: 1e-4}}
    """)
    own = settings_of(study, "b")
    assert (own.training.steps, own.training.epochs, own.training.rank) == (5, None, 4)
    assert own.training.learning_rate == 1e-4
    assert own.world.regrowth == {"cache": 1, "live_log": 0.3}


def test_a_study_without_the_new_keys_is_stored_as_before():
    stored = study_of(PLAIN).model_dump()
    assert "sweep" not in stored
    assert set(stored["lineages"]["a"]) == {"retention", "objective", "guard", "fork"}


def test_a_sweep_copies_each_lineage_for_each_combination_and_survives_being_stored():
    study = study_of(
        FORK + "all}}\nsweep: {training.learning_rate: [1e-4, 0.001], retention: {rows: [9]}}"
    )
    names = [f"{it}-learning_rate-{rate}-rows-9" for it in "ab" for rate in ("0_0001", "0_001")]
    assert list(study.lineages) == names
    assert study.lineages[names[3]].fork.lineage == names[1]
    assert study.lineages[names[0]].swept.values == {
        "training.learning_rate": 1e-4,
        "retention.rows": 9,
    }
    assert study.lineages[names[0]].retention.rows == 9
    assert validate_study(study.model_dump(), "stored") == study


def test_a_swept_rule_keeps_a_step_that_is_swept_before_it():
    study = study_of(PLAIN + "sweep: {retention.top_share: [0.5], retention: [all, 'window:3']}")
    assert [it.retention.top_share for it in study.lineages.values()] == [0.5, 0.5]


def test_a_setting_that_only_some_lineages_read_can_be_swept():
    sweep = "sweep: {training.loss: [sft, asft], training.anchor: [0.1, 0.2]}"
    assert len(study_of(PLAIN + sweep).lineages) == 4
    assert len(study_of(GRPO + "sweep: {training.rank: [4, 8]}").lineages) == 2


def test_the_command_line_can_replace_a_swept_list(tmp_path):
    (file := tmp_path / "c.yaml").write_text(f"name: s\n{PLAIN}sweep: {{training.rank: [1, 2]}}")
    assert list(read_study([file], ["sweep.training.rank=[4]"]).study.lineages) == ["a-rank-4"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("lineages: {a: {retention: all, seeds: [1]}}", "`seeds` is the same for all lineages"),
        ("lineages: {a: {retention: all, name: b}}", "`name` is the same for all lineages"),
        ("lineages: {a: {retention: all, trainig: {}}}", "Did you mean `training`"),
        ("lineages: {a: {retention: all, training: {rnak: 1}}}", "lineage `a`: `training.rnak`"),
        ("lineages: {a: {retention: all, training: 3}}", "not of the form `key: value`"),
        ("lineages: {a: {retention: all, evaluation: {k: 99}}}", "lineage `a`: `evaluation.k` exc"),
        ("lineages: {a: {retention: all, server: {retries: 1}}}", "`server.retries` is the same"),
        ("lineages: {a: {retention: all, rl: {weights: full}}}", "`rl.weights` is the same"),
        (FORK + "all, model: {name: other}}}", "cannot have another `model`"),
        (FORK + "{coreset: 4}, training: {rank: 2}}}", "cannot have another `training`"),
        (PLAIN + "sweep: {generations: [2, 3]}", "in `sweep`: `generations` is the same"),
        (PLAIN + "sweep: {training.rank: 4}", "`sweep.training.rank` needs a list"),
        (PLAIN + "sweep: {training.rank: []}", "`sweep.training.rank` needs a list"),
        (PLAIN + "sweep: {training.rank: [4, 4]}", "makes `a-rank-4` twice"),
        (PLAIN + "sweep: {training.rank: [0]}", "of `sweep`: `training.rank`"),
        (PLAIN + "sweep: {learning_rate: [1]}", "or `training.learning_rate` or"),
        (PLAIN + f"sweep: {{training.steps: {list(range(1, 300))}}}", "makes 299 lineages"),
        (PLAIN + "sweep: {rl.learning_rate: [0.1, 0.2]}", "sweep a setting of `training`"),
        (GRPO + "sweep: {training.learning_rate: [0.1, 0.2]}", "sweep a setting of `rl`"),
        (PLAIN + "sweep: {warm_start.rank: [1, 2]}", "set `warm_start.steps`"),
        (PLAIN + "sweep: {training.anchor: [0.1, 0.2]}", "set `training.loss: asft`"),
        (PLAIN + "sweep: {training.steps: [1, 2], retention.steps: [3]}", "`retention.steps` t"),
        (PLAIN + "sweep: {training.steps: [1, 2], training.epochs: [3]}", "`training.epochs` t"),
    ],
    ids=range(23),
)
def test_a_mistake_is_named(text, said):
    with pytest.raises(WinnowError) as error:
        study_of(text)
    assert str(error.value).startswith("config.yaml: ") and said in str(error.value)


def test_the_doctor_checks_each_model_but_not_each_learning_rate():
    study = study_of(PLAIN + "sweep: {model.name: [x/y], training.learning_rate: [0.1, 0.2]}")
    assert list(distinct_needs(study)) == ["", "a-name-x_y-learning_rate-0_1"]


def test_a_shared_warm_start_is_declared():
    settings = study_of(PLAIN + "warm_start: {steps: 7, seed: 0}").model_dump()
    about = StudyInfo(settings=settings, model_revision="", embedder_revision="", packages={})
    assert about.start_note.endswith("warm start of 7 steps, which all seeds share.")


def test_a_lineages_own_warm_start_is_declared():
    settings = study_of(PLAIN + "sweep: {warm_start.steps: [0, 7]}").model_dump()
    about = StudyInfo(settings=settings, model_revision="", embedder_revision="", packages={})
    assert about.start_note == "The lineage a-steps-7 had a supervised warm start of 7 steps."
