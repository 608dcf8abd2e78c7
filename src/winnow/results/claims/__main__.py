"""`python -m winnow.results.claims`, in a checkout: judge the claims on the reference tables."""

import sys
from collections import Counter
from pathlib import Path

from winnow.errors import WinnowError, explain
from winnow.results.claims.table import rebuild

if __name__ == "__main__":
    try:
        found = rebuild(Path("results/reference"), Path("docs/results.md"))
    except (WinnowError, OSError) as error:
        sys.exit(f"error: {explain(error)}")
    counts = Counter(judgement.status for judgement in found)
    print(", ".join(f"{count} {status}" for status, count in counts.items()))
