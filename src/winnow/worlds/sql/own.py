"""winnow's own questions: short schemas, and several ways to each answer.

Each database has a table of groups and a table of their members, in three versions with other
rows, so that a wrong query seldom matches by luck. The last four databases are held out.
"""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from random import Random

from winnow.util.cache import cache_folder
from winnow.util.files import content_hash
from winnow.worlds.sql.questions import Question, QuestionSet

# A group, its member, and the member's number.
_DOMAINS = """team player age, school student grade, shop product price, band album sales,
farm horse weight, company worker salary, library book pages, garden tree height,
studio film budget, hotel room size, port ship length, gallery painting value, club runner speed,
museum statue width, airline plane seats, hospital doctor years"""
_HELD_OUT = 4
_VERSIONS, _GROUPS, _MEMBERS = 3, 12, 26
_NAMES = "Alpha Bravo Delta Echo Golf India Lima Nova Orion Polar Sierra Vega".split()
_CITIES = "Paris Rome London Berlin".split()


def own_questions() -> QuestionSet:
    domains = [tuple(domain.split()) for domain in _DOMAINS.split(",")]
    folder = cache_folder() / "data" / f"own-sql-{content_hash(Path(__file__))[:16]}"
    if not folder.exists():
        _build(folder, domains)
    questions = [
        question
        for place, domain in enumerate(domains, 1)
        for question in _asked(
            domain, "evaluation" if place > len(domains) - _HELD_OUT else "train"
        )
    ]
    return QuestionSet(folder, questions, "spider")


def _asked(domain: tuple[str, ...], split: str) -> Iterator[Question]:
    (group, member, number), rng = domain, Random(domain[0])
    blocks = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").split("\n\n")[1:]
    for index, block in enumerate(blocks):
        words = {"G": group, "M": member, "n": number, "id": f"{group}_id"}
        words |= {"city": rng.choice(_CITIES), "name": rng.choice(_NAMES)}
        words |= {"low": str(rng.randint(20, 45)), "high": str(rng.randint(55, 80))}
        words |= {"few": str(rng.randint(1, 3))}
        heading, *solutions = block.format(**words).strip().splitlines()
        kind, _, texts = heading.partition(": ")
        for way, text in enumerate(texts.split(" | ")):
            name, database = f"{group}-{index}-{way}", f"{group}/{group}.sqlite"
            yield Question(name, split, kind, database, text, solutions)


def _build(folder: Path, domains: list[tuple[str, ...]]) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        for domain in domains:
            home = Path(scratch, "draft", domain[0])
            home.mkdir(parents=True)
            for version in range(_VERSIONS):
                _fill(home / f"{domain[0]}{version or ''}.sqlite", *domain)
        with suppress(OSError):  # another job built it first
            Path(scratch, "draft").rename(folder)


def _fill(file: Path, group: str, member: str, number: str) -> None:
    rng = Random(file.name)
    groups = [(n, name, rng.choice(_CITIES)) for n, name in enumerate(rng.sample(_NAMES, _GROUPS))]
    peopled = rng.sample(range(_GROUPS), _GROUPS - 3)
    numbers = rng.sample(range(10, 91), _MEMBERS)
    members = [(f"{member} {n}", value, rng.choice(peopled)) for n, value in enumerate(numbers)]
    with closing(sqlite3.connect(file)) as database, database:
        database.execute(f"CREATE TABLE {group} ({group}_id INTEGER, title TEXT, city TEXT)")
        database.execute(f"CREATE TABLE {member} (name TEXT, {number} INTEGER, {group}_id INTEGER)")
        database.executemany(f"INSERT INTO {group} VALUES (?, ?, ?)", groups)
        database.executemany(f"INSERT INTO {member} VALUES (?, ?, ?)", members)
