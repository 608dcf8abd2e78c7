"""The commands that use what a study has stored: show, export and chat."""

import json
import logging
import sys
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from winnow.cli.options import Assignments, Configs
from winnow.config.load import validated
from winnow.config.settings import SamplingSettings
from winnow.errors import WinnowError
from winnow.util.terminal import visible

if TYPE_CHECKING:
    from winnow.study.using.stored import StoredStudy


def _study_folder(given: Path | None) -> Path | None:
    """A study's tables stand for the study, as they do in `winnow figures`."""
    if given and given.name == "tables" and (given / "study.json").is_file():
        return given.parent
    return given


_FOLDER = "A study's folder, such as results/quick. By default, that of the config."
_Results = Annotated[
    Path | None, typer.Argument(metavar="[STUDY]", help=_FOLDER, callback=_study_folder)
]
_REPEAT = "Show only the episodes of this one. Repeat it for several."
_Seed = Annotated[int | None, typer.Option(help="The model's seed. By default, the first.")]
_Lineage = Annotated[
    str | None, typer.Option(help="The model's lineage, if the study has several.")
]
_Generation = Annotated[
    int | None, typer.Option(help="The model's generation. By default, the last.")
]
_Best = Annotated[
    str | None,
    typer.Option(
        metavar="MEASURE",
        help="Take the best model by a column of generations.csv, such as pass_at_1. --seed, "
        "--lineage and --generation narrow the choice.",
    ),
]


def _stored(
    results: Path | None, configs: list[Path] | None, assignments: list[str] | None
) -> "StoredStudy":
    """A study with the settings of a config, or those of the last run that wrote its tables."""
    from winnow.cli.study import study_of
    from winnow.study.reference import finished
    from winnow.study.using.stored import StoredStudy

    if results and not (configs or assignments):
        return StoredStudy(finished.study_of(results), results)
    study = study_of(configs, assignments)
    return StoredStudy(study, results or Path("results", study.name))


def _quieten_bitsandbytes() -> None:
    """PEFT imports it to load any adapter, and it then warns of 4-bit kernels that are not used."""
    logging.getLogger("bitsandbytes").setLevel(logging.ERROR)


def show(
    results: _Results = None,
    seed: Annotated[list[int] | None, typer.Option(help=_REPEAT)] = None,
    lineage: Annotated[list[str] | None, typer.Option(help=_REPEAT)] = None,
    generation: Annotated[list[int] | None, typer.Option(help=_REPEAT)] = None,
    worlds: Annotated[
        Literal["unseen", "live"] | None,
        typer.Option(help="Show only the evaluation (unseen), or only the rollouts (live)."),
    ] = None,
    task: Annotated[str | None, typer.Option(help="Show only this task id or task type.")] = None,
    outcome: Annotated[
        Literal["success", "failure", "truncated", "error"] | None,
        typer.Option(help="Show only this outcome. A truncated attempt also counts as a failure."),
    ] = None,
    reason: Annotated[
        str | None, typer.Option(help="Show only failures whose reason contains this text.")
    ] = None,
    basin: Annotated[
        str | None, typer.Option(help="Show only strategy clusters whose name contains this text.")
    ] = None,
    text: Annotated[
        str | None, typer.Option(help="Show only episodes with this text in a message.")
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Print whole conversations.")] = False,
    reasons: Annotated[
        bool, typer.Option("--reasons", help="Count the reasons for failure.")
    ] = False,
    follow: Annotated[
        str | None, typer.Option(metavar="TASK", help="Follow one task across generations.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print each episode as a line of JSON.")
    ] = False,
    limit: Annotated[
        int, typer.Option(min=0, help="The most episodes to show, or 0 for all.")
    ] = 20,
    config: Configs = None,
    assignments: Assignments = None,
) -> None:
    """List a study's episodes, read them, count why they failed, or follow one task."""
    from winnow.study.using import listing
    from winnow.study.using.episodes import FILES, Filter, find_episodes
    from winnow.study.using.packed import PackedStudy
    from winnow.study.using.stored import has_only_packs

    if sum((full, reasons, as_json, follow is not None)) > 1 or (follow and task):
        raise WinnowError(
            "Give only one of --full, --reasons, --json and --follow, which takes the place of "
            "--task. To read a task's attempts, use --task TASK --full."
        )
    stored: PackedStudy | StoredStudy
    if results and has_only_packs(results):
        if config or assignments:
            raise WinnowError(f"{results} holds its own settings. Remove --config and --set.")
        stored = PackedStudy(results)
        find = stored.episodes
    else:
        stored, find = _stored(results, config, assignments), find_episodes
    generations = stored.generations(seed or (), lineage or (), generation or ())
    wanted = Filter(follow or task, outcome, reason, basin, text)
    found = find(generations, [worlds] if worlds else list(FILES), wanted, once=not follow)
    if (first := next(found, None)) is None:
        print(f"No episode of {stored.results} matches.", file=sys.stderr)
        raise typer.Exit(1)
    found = chain([first], found)
    if follow:
        print(*listing.across_generations(found), sep="\n", end="")
    elif reasons:
        print(*listing.by_reason(found, limit), sep="\n")
    else:
        shown = islice(found, limit or None)
        if as_json:
            for it in shown:
                place = {"seed": it.at.seed, "lineage": it.at.lineage, "basin": it.basin}
                print(json.dumps(place | it.episode.model_dump(exclude={"turns"})))
        else:
            print(*(listing.in_full if full else listing.as_a_table)(list(shown)), sep="\n", end="")
        if next(found, None):
            print(f"These are the first {limit}. --limit 0 shows all.", file=sys.stderr)


def export(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")],
    results: _Results = None,
    seed: _Seed = None,
    lineage: _Lineage = None,
    generation: _Generation = None,
    best: _Best = None,
    config: Configs = None,
    assignments: Assignments = None,
) -> None:
    """Write a generation as a model that transformers and vLLM load, with a model card."""
    from winnow.study.using.choice import choose
    from winnow.study.using.export import export_model
    from winnow.study.using.stored import label

    stored = _stored(results, config, assignments)
    chosen = choose(stored, seed, lineage, generation, best)
    print(f"Exporting {label(chosen.at)}. {chosen.choice}".rstrip(), flush=True)
    _quieten_bitsandbytes()
    export_model(stored, chosen, out)
    print(f"The model is in {out}, and its README.md says what it was trained on.")


def chat(
    results: Annotated[
        Path | None,
        typer.Argument(
            metavar="[STUDY]",
            help=f"{_FOLDER} Or a folder from `winnow export`.",
            callback=_study_folder,
        ),
    ] = None,
    seed: _Seed = None,
    lineage: _Lineage = None,
    generation: _Generation = None,
    best: _Best = None,
    system: Annotated[str | None, typer.Option(help="A system message.")] = None,
    temperature: Annotated[
        float | None, typer.Option(help="The sampling temperature. By default, the study's.")
    ] = None,
    max_new_tokens: Annotated[int, typer.Option(min=1, help="The most tokens in a reply.")] = 256,
    config: Configs = None,
    assignments: Assignments = None,
) -> None:
    """Talk to one of a study's models. Input from a pipe is taken as one message."""
    from winnow.study.using.choice import choose
    from winnow.study.using.export import MANIFEST, exported_model
    from winnow.study.using.stored import label

    if results and (results / MANIFEST).exists():
        if (seed, lineage, generation, best) != (None,) * 4:
            raise WinnowError(f"{results} holds one model. To choose another, name its study.")
        model, manifest = exported_model(results)
        name, weights, usual = str(results), None, manifest.sampling
    else:
        stored = _stored(results, config, assignments)
        chosen = choose(stored, seed, lineage, generation, best)
        name, model, weights = label(chosen.at), chosen.base, chosen.weights
        usual = stored.tree.settings(*chosen.at[1:3]).sampling.model_dump()
    asked = {"max_new_tokens": max_new_tokens} | (
        {} if temperature is None else {"temperature": temperature}
    )
    sampling = validated(SamplingSettings, usual | asked, "the command line")
    print(f"Loading {name}.", file=sys.stderr)
    _quieten_bitsandbytes()
    from winnow.study.using.chat import Conversation

    conversation = Conversation(model, weights, sampling, system)
    for message in _messages():
        if message == "/new":
            conversation.start_again()
        elif message:
            reply = conversation.reply_to(message)
            print(visible(reply.text), flush=True)
            if not reply.finished:
                print("(The reply was cut off. Raise --max-new-tokens.)", file=sys.stderr)


def _messages() -> Iterator[str]:
    if not sys.stdin.isatty():
        yield sys.stdin.read().strip()
        return
    keys = "A line that ends in \\ goes on, /new starts a new conversation, and Ctrl-D ends."
    print(f"Type a message. {keys}", file=sys.stderr)
    while True:
        try:
            message = input("\n> ")
            while message.endswith("\\"):
                message = f"{message[:-1]}\n{input('. ')}"
            yield message.strip()
        except EOFError:
            return
