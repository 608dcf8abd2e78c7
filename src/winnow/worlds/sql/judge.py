"""Judge queries by execution accuracy. No query runs outside the sandbox."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from winnow.errors import InfrastructureError
from winnow.sandbox import Sandbox
from winnow.sandbox.python_worker import PythonWorker
from winnow.util.cache import Cache, cache_folder
from winnow.util.seeds import digest
from winnow.worlds.sql import execution

Trial = tuple[str, str, str | None]  # a database, the gold query, and another
_CACHE = "gold-queries-2.sqlite"
_TRIALS_PER_SAVE = 64  # so that an audit that is stopped keeps most of its work


class Judge:
    """Runs queries on the databases in `folder`, each of which is named by its main file."""

    def __init__(self, sandbox: Sandbox, folder: Path, convention: str, most_rows: int) -> None:
        self._worker = PythonWorker(sandbox, Path(execution.__file__), {"databases": folder})
        self._limits = repr(sandbox)
        self._folder, self._rules = folder, {"convention": convention, "most": most_rows}

    def problem(self, database: str, gold: str, query: str | None = None) -> str | None:
        """Return why the query is wrong, or None. With no query, why the gold one is of no use.

        One time limit covers both queries, but the rows of recent gold ones are remembered.
        """
        files = [f"/lent/databases/{f.relative_to(self._folder)}" for f in self._files(database)]
        answer = self._worker.ask(files=files, gold=gold, query=query, **self._rules)
        if "gold_problem" in answer and query is not None:
            raise InfrastructureError(f"The gold query is of no use: {answer['gold_problem']}.")
        if "limit" in answer:
            return f"it passed the {answer['limit']} limit"
        return answer.get("problem") or answer.get("gold_problem")

    def audit(self, trials: Sequence[Trial]) -> list[str | None]:
        """Return each trial's problem. A cache lets a study's jobs agree, and share the work."""
        cache = Cache(cache_folder() / _CACHE, digest(self._rules, self._limits))
        stamps = {database: self._stamp(database) for database in {trial[0] for trial in trials}}
        keys = [digest(stamps[trial[0]], trial) for trial in trials]
        problems = {key: said.decode() or None for key, said in cache.get(keys).items()}
        unknown = {key: t for key, t in zip(keys, trials, strict=True) if key not in problems}
        waiting = list(unknown)
        with ThreadPoolExecutor(self._worker.threads) as pool:
            for start in range(0, len(waiting), _TRIALS_PER_SAVE):
                some = waiting[start : start + _TRIALS_PER_SAVE]
                found = pool.map(lambda key: self.problem(*unknown[key]), some)
                problems |= zip(some, found, strict=True)
                cache.put({key: (problems[key] or "").encode() for key in some})
        return [problems[key] for key in keys]

    def _files(self, database: str) -> list[Path]:
        """List a database's files. Spider's test suites put several versions in its folder."""
        file = self._folder / database
        others = file.parent.glob("*.sqlite") if self._rules["convention"] == "spider" else ()
        return sorted({file, *others})

    def _stamp(self, database: str) -> str:
        files = self._files(database)
        return digest([(str(f), f.stat().st_size, f.stat().st_mtime_ns) for f in files])
