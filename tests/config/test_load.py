import json
import re
import runpy

import pytest
import yaml
from released import unpack

from winnow.config.load import ROOT, read_config, validate_study
from winnow.errors import WinnowError

CONFIG = read_config(ROOT / "tests/support/three_lineages.yaml")


def with_lineage(**lineage):
    return {"lineages": {"new": lineage} | CONFIG["lineages"]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"generatons": 3}, "`generatons` is not a setting. Did you mean `generations`?"),
        ({"training": {"stepz": 3}}, "`training.stepz` is not a setting. Did you mean `steps`?"),
        ({"training": {"steps": 0}}, "`training.steps`: 0 should be greater than or equal to 1"),
        ({"training": {"learning_rate": ".nan"}}, "`training.learning_rate`"),
        ({"training": {"learning_rate": float("nan")}}, "`training.learning_rate`"),
        ({"training": {"steps": True}}, "`steps` is true, but is not a yes-or-no setting"),
        ({"benchmarks": {"bird": {"attemps": 1}}}, "Did you mean `attempts`?"),
        ({"model": "gpt2"}, "`model`: 'gpt2' is not of the form `key: value`"),
        ({"world": {"mode": "persistant"}}, "'persistant' should be 'persistent' or 'reset'"),
        ({"world": {"regrowth": {"cash": 0.1}}}, "'cash' should be 'cache'"),
        ({"world": {"kind": "dsik"}}, "`world.kind`: `dsik` is unknown"),
        ({"sandbox": {"kind": "none"}}, "`sandbox.kind`: `none` is unknown"),
        ({"evaluation": {"k": 99}}, "pass@k is undefined"),
        ({"seeds": [1, 1]}, "repeats a seed"),
        ({"name": "../up"}, "only letters, digits"),
        ({"name": "reference"}, "Choose another name"),
        ({"lineages": {"a b": {"retention": "all"}}}, "only letters, digits"),
        (with_lineage(), "`lineages.new` needs a `retention` or an `objective`"),
        (with_lineage(objective="grpo"), "retention rules or objectives"),
        ({"lineages": {"a": {"objective": "grpo"}}}, "needs a world of tasks"),
        ({"lineages": {"a": {"objective": "gpro"}}}, "`gpro` is unknown"),
        (
            {"lineages": {"a": {"objective": {"mu": 5}}}},
            "`lineages.a.objective.mu`: 5 should be less",
        ),
        ({"world": {"kind": "sql", "options": {"data": "brid"}}}, "Choose from: own, bird"),
        ({"lineages": {"a": {"objective": {"mu": 0.2}}}}, "Add `kind: elite_replay`"),
        ({"lineages": {"a": {"objective": "dph_f"}}, "rl": {"updates": 9}}, "rows` leaves some"),
        ({"lineages": {"a": {"objective": "elite_replay"}}, "world": {"kind": "math"}}, "features"),
        (
            {
                "lineages": {"a": {"objective": "grpo"}},
                "world": {"kind": "math"},
                "benchmarks": {"math500": {}},
            },
            "that `math` trains on",
        ),
        ({"benchmarks": {"bird": {}}}, "are for lineages with an `objective`"),
        (with_lineage(retention="window:0"), "N at least 1"),
        (with_lineage(retention="adaptive:1.5"), "with or without a share"),
        (with_lineage(retention={"top_shar": 0.1}), "Did you mean `top_share`?"),
        (with_lineage(retention={"cap": 50}), "`lineages.new.retention.cap`: 50 should be less"),
        (with_lineage(retention={"temperature": 1}), "has nothing to draw"),
        (with_lineage(retention="all", guard={"patiense": 1}), "Did you mean `patience`?"),
        ({"world": {"initial_items": {"cache": [5, 3]}}}, "must be [least, most]"),
        ({"world": {"initial_items": {"offload": [1, 1]}}}, "for a niche of `world.regrowth`"),
        (
            {"warm_start": {"steps": 9}, "server": {"kind": "vllm", "url": "http://a"}},
            "already loaded",
        ),
        ({"labeler": {"kind": "parse_tree", "url": "http://a"}}, "Remove one of the two"),
        ({"labeler": {"arguments": ["-x"]}}, "need `labeler.kind: vllm`"),
        ({"world": {"kind": "sql", "options": {"held_out": ["a"]}}}, "needs `data`"),
        (
            {"world": {"kind": "sql", "options": {"data": "bird", "held_out": "a"}}},
            "must be a list",
        ),
        (
            {"world": {"kind": "sql", "options": {"data": "bird", "train_file": "/a"}}},
            "name of a file",
        ),
        ({"warm_start": {"steps": 9}, "training": {"four_bit": True}}, "into a 4-bit base"),
        ({"warm_start": {"steps": 9}, "rl": {"warm_start": 9}}, "both train a start"),
        ({"rl": {"rewrite_examples": 9}}, "part of a warm start"),
        ({"world": {"absent": {"cache": [5, 3]}}}, "must be [first, last]"),
        (with_lineage(retention="absent.rule"), "names no Python file"),
        (with_lineage(retention="all", fork={"lineage": "new", "generation": 3}), "listed above"),
        (with_lineage(retention="all", fork={"linage": "miri"}), "Did you mean `lineage`?"),
    ],
)
def test_a_bad_config_names_the_file_the_place_and_the_cure(change, message):
    with pytest.raises(WinnowError, match=rf"study\.yaml: .*{re.escape(message)}"):
        validate_study(CONFIG | change, "study.yaml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_reads_as_people_save_it(tmp_path, encoding):
    text = "name: a\r\nlineages: {b: {retention: all}}\r\n\r\ntraining: {learning_rate: 1e-4}\r\n"
    (tmp_path / "a.yaml").write_bytes(text.encode(encoding))
    study = validate_study(read_config(tmp_path / "a.yaml"), "a.yaml")
    assert study.training.learning_rate == 1e-4


@pytest.mark.parametrize(
    ("text", "message"),
    [("name: a\nname: b", "line 2 repeats `name`"), ("a:\n\tb: 1", "line 2"), ("", "no settings")],
)
def test_broken_yaml_is_explained(tmp_path, text, message):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(WinnowError, match=rf"a\.yaml.*{message}"):
        read_config(tmp_path / "a.yaml")


def test_a_config_in_another_encoding_names_the_cause(tmp_path):
    (tmp_path / "a.yaml").write_bytes("name: a  # 实验".encode("gbk"))
    with pytest.raises(WinnowError, match=r"a\.yaml, byte 1\d: this is not UTF-8"):
        read_config(tmp_path / "a.yaml")


def test_what_yaml_makes_of_empty_sections_and_numbers_is_taken_as_meant():
    written = "{name: a, generations: 6.0, training: , lineages: {3: {retention: all}}}"
    study = validate_study(yaml.safe_load(written), "a.yaml")
    assert (study.generations, study.training.steps, list(study.lineages)) == (6, 24, ["3"])


def test_each_config_of_the_first_release_keeps_the_settings_that_it_had(tmp_path):
    def keeps(now, then):
        is_section = isinstance(then, dict)
        if is_section and "patience" in then:  # the guard's other numbers went with its measures
            then = {"patience": then["patience"]}
        return all(keeps(now[key], it) for key, it in then.items()) if is_section else now == then

    configs = list(unpack("configs", tmp_path).glob("*.yaml"))
    assert len(configs) == 12
    for path in configs:
        study = validate_study(read_config(path), path.name)
        then = json.loads(path.with_suffix(".json").read_text())
        if not study.archives:  # the default labeler has changed, and only a search uses it
            del then["labeler"]["name"]
        assert keeps(study.model_dump(), then), path.name


def test_the_schema_and_the_reference_are_those_of_the_models():
    generated = runpy.run_path(ROOT / "scripts" / "config_reference.py")["generated_files"]()
    for name, text in generated.items():
        assert (ROOT / name).read_text() == text + "\n", "run `make schema`"
