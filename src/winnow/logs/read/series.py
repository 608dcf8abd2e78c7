"""A metric by training step, and where it was read."""

from dataclasses import dataclass, field

Series = dict[int, tuple[float, float | None]]  # by step: a value, and its standard error


@dataclass(frozen=True)
class Metric:
    """One logged quantity. `errors` and `sizes` have only the steps at which they were logged."""

    values: dict[int, float]  # in the order of the steps
    file: str
    key: str
    errors: dict[int, float] = field(default_factory=dict)  # standard errors
    sizes: dict[int, int] = field(default_factory=dict)  # the episodes behind each value
    negated: bool = False  # it was logged as a loss

    @property
    def series(self) -> Series:
        return {step: (value, self.errors.get(step)) for step, value in self.values.items()}

    @property
    def is_rate(self) -> bool:
        """Whether the values can be shares, as those of an accuracy are."""
        return all(0 <= value <= 1 for value in self.values.values())
