"""How close a coreset's gradient is to the full one, beside random subsets of its size.

The coreset is chosen on the projected gradients, as in a study, and judged on the whole ones.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import torch
from finished import Finished

from winnow.model.loading import load_model
from winnow.model.training.gradients import CountSketch, gradient, warm_adapter
from winnow.model.training.packing import tokenized_rows
from winnow.records import TrainingRow, read_records
from winnow.retention.coreset import coreset
from winnow.retention.success import successes_in
from winnow.util.seeds import derive_seed

SIZES, DRAWS, GENERATIONS = (8, 16, 32), 1000, 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", type=Path, default=Path("config/config.yaml"))
    parser.add_argument("--out", type=Path, default=Path(__file__).with_suffix(".json"))
    arguments = parser.parse_args()
    finished = Finished(arguments.config)
    study, files = finished.study, finished.job("retain", GENERATIONS + 1).input_list("export")
    exports = [read_records(file, TrainingRow) for file in files]
    seed, tokens = derive_seed(study.seeds[0], "gradients"), study.training.pack_tokens
    model = warm_adapter(
        load_model(study.model), tokenized_rows(exports[0], tokens), study.training, seed
    )

    successes = successes_in(row for export in exports for row in export)
    rows = {success.source: tuple(tokenized_rows(success.rows, tokens)) for success in successes}
    distinct = {example: index for index, example in enumerate(dict.fromkeys(rows.values()))}
    whole = torch.stack([gradient(model, example) for example in distinct])
    sketch = CountSketch(model, seed)
    small = [sketch(vector).numpy() for vector in whole]
    products = (whole @ whole.T).double().numpy()
    index = {source: distinct[example] for source, example in rows.items()}
    full = np.bincount(list(index.values()))

    def error(weights: dict[str, float], rescaled: bool = False) -> float:
        """Relative to the full gradient's length."""
        own = np.bincount([index[name] for name in weights], list(weights.values()), len(full))
        gap = full - own * ((own @ products @ full) / (own @ products @ own) if rescaled else 1)
        return round(float(np.sqrt((gap @ products @ gap) / (full @ products @ full))), 4)

    rng, results = np.random.default_rng(0), []
    for size in SIZES:
        chosen = coreset(successes, {name: small[n] for name, n in index.items()}, size)
        ours = error({success.source: success.weight for success in chosen})
        subsets = [
            dict.fromkeys(rng.choice(list(index), len(chosen), False), len(index) / len(chosen))
            for _ in range(DRAWS)
        ]
        chance = np.array([error(subset) for subset in subsets])
        results.append(
            {
                "rows": len(chosen),
                "coreset_error": ours,
                "random_error": round(float(np.median(chance)), 4),
                "random_95%": np.quantile(chance, [0.025, 0.975]).round(4).tolist(),
                "random_at_its_best_scale": float(np.median([error(s, True) for s in subsets])),
                "draws_that_beat_the_coreset": int((chance <= ours).sum()),
            }
        )
    about = {"model": study.model.name, "successes": len(index), "distinct": len(distinct)}
    about |= {"weights": whole.shape[1], "draws": DRAWS, "results": results}
    arguments.out.write_text(json.dumps(about, indent=1) + "\n")
    print(arguments.out.read_text())


if __name__ == "__main__":
    main()
