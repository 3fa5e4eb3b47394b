"""One kind of noise with its rate, and how it is written on the command line."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from labelsieve.errors import InputError, checked_choice

LABEL_KINDS = (
    *("even", "next", "pair", "largest", "matrix", "confusable", "by-features"),
    *("adversarial", "borderline", "copies"),
)
CELL_KINDS = ("uniform-cells", "gaussian", "salt-and-pepper", "missing")
FORMS = ("ncar", "nar", "nnar")
CONFUSABLE_CLASSES = 3  # for each true class, as in Gharawi, Alsubhi and Ramaswamy (2023)

_OTHER_NAMES = {
    **dict.fromkeys(("uniform", "symmetric"), "even"),
    **dict.fromkeys(("asymmetric", "next-class"), "next"),
    **dict.fromkeys(("feature", "feature-dependent"), "by-features"),
    "pairwise": "largest",
    "contradictory": "copies",
}
# Of the stream, from its middle, if no place is given. A judgement: long enough to mislead a
# learner, and short enough to leave it rows to recover in.
_BURST_SHARE = 0.05


@dataclass(frozen=True)
class Spec:
    """One kind of noise with its rate. `Spec.parse` reads the command line's form.

    Parameters
    ----------
    kind : str
        Such as `"even"` (symmetric), `"next"` (pair flips), `"by-features"` (instance-dependent)
        or `"missing"`. docs/noise.md has them all.
    rate : float, optional
        The share of the rows, or of the cells, that it changes. For `matrix`, None takes the
        matrix as it is.
    end_rate : float, optional
        If given, the rate moves evenly to this one at the last row.
    burst : tuple, optional
        A rate, and the first row and the length of the stretch that has it.
    form : {"ncar", "nar", "nnar"}, default="ncar"
        What the chance depends on: nothing (`ncar`), the true value (`nar`), or the other
        features too (`nnar`).
    exact : bool, default=False
        Change exactly the expected number, and not each row by its own draw.
    sigma : float, optional
        For `gaussian`: so many of the column's standard deviations, unclipped. By default it is a
        fifth of the column's range, and values stay within that.
    columns : tuple, optional
        For noise in cells: the only columns to change.
    matrix : array-like or path, optional
        For `matrix`: the transition matrix, with the sorted true classes down, or a file of it.

    Examples
    --------
    >>> Spec("even", 0.2, exact=True) == Spec.parse("symmetric:20%,exact")
    True
    """

    kind: str
    rate: float | None = None
    end_rate: float | None = None
    burst: tuple[float, int | None, int | None] | None = None
    form: str = "ncar"
    exact: bool = False
    sigma: float | None = None
    columns: tuple[Any, ...] = ()
    matrix: Any = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if self.kind not in (*LABEL_KINDS, *CELL_KINDS):
            raise InputError(
                f"There is no noise {self.kind!r}. For labels there are {', '.join(LABEL_KINDS)}; "
                f"for features, {', '.join(CELL_KINDS)}."
            )
        for rate in (self.rate, self.end_rate, self.burst and self.burst[0]):
            if rate is not None and not 0 <= rate <= 1:
                raise InputError(
                    f"A rate of noise is from 0 to 1, such as 0.2 or 20%, not {rate:g}."
                )
        checked_choice("form", self.form, FORMS)
        if (self.kind == "matrix") == (self.matrix is None):
            raise InputError("The kind `matrix` needs a matrix, as in matrix,file=m.csv.")
        if self.sigma is not None and not (self.kind == "gaussian" and 0 < self.sigma < np.inf):
            raise InputError("sigma is a number above 0, for gaussian noise.")
        if self.columns and self.kind not in CELL_KINDS:
            raise InputError(f"{self.kind} noise changes labels, so it takes no columns.")

    @classmethod
    def parse(cls, text: "str | Spec") -> "Spec":
        """Read the written form.

        Parameters
        ----------
        text : str or Spec
            `KIND:RATE`, then any options after commas.

        Examples
        --------
        >>> Spec.parse("even:10%..40%,nar").end_rate
        0.4
        >>> Spec.parse("gaussian:0.1,burst=0.8@5000+500,sigma=1,columns=age+income").burst
        (0.8, 5000, 500)
        """
        if isinstance(text, Spec):
            return text
        head, *options = (part.strip() for part in text.split(","))
        kind, _, rates = head.partition(":")
        kind = re.sub(r"[\s_]+", "-", kind.strip().lower())
        fields: dict[str, Any] = {"kind": _OTHER_NAMES.get(kind, kind)}
        try:
            if kind == "matrix" and re.search("[a-zA-Z]", rates):
                fields["matrix"] = rates
            elif rates:
                first, _, last = rates.partition("..")
                fields |= {"rate": share(first), "end_rate": share(last) if last else None}
            for option in options:
                fields |= _option(*option.partition("=")[::2])
        except ValueError:
            raise InputError(
                f"{text!r} cannot be read as noise. Write KIND:RATE, such as even:0.2 or "
                "even:0.1..0.4, then any of ,nar ,nnar ,exact ,burst=0.6@5000+500 ,sigma=1 "
                ",columns=a+b and ,file=matrix.csv."
            ) from None
        return cls(**fields)

    def at(self, rate: float) -> Self:
        return replace(self, rate=rate)

    def burst_rows(self, length: int) -> range:
        if self.burst is None:
            return range(0)
        _, start, count = self.burst
        start = length // 2 if start is None else start
        return range(start, start + (round(_BURST_SHARE * length) if count is None else count))

    def rates(self, rows: NDArray[np.intp], length: int, usual: float) -> NDArray[np.float64]:
        """At these rows of a stream of `length`. `usual` stands in for no rate."""
        first = usual if self.rate is None else self.rate
        last = first if self.end_rate is None else self.end_rate
        rates, burst = (
            np.interp(rows, [0, max(1, length - 1)], [first, last]),
            self.burst_rows(length),
        )
        if self.burst is not None:
            rates[(rows >= burst.start) & (rows < burst.stop)] = self.burst[0]
        return rates


def share(text: str) -> float:
    text = text.strip()
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


def _option(name: str, value: str) -> dict[str, Any]:
    name = name.lower()
    if name == "burst":
        rate, _, place = value.partition("@")
        start, count = map(int, place.split("+")) if place else (None, None)
        return {"burst": (share(rate), start, count)}
    if name in (*FORMS, "exact") and not value:
        return {"exact": True} if name == "exact" else {"form": name}
    if name == "sigma":
        return {"sigma": float(value)}
    if name == "columns":
        return {"columns": tuple(value.split("+"))}
    if name == "file":
        return {"matrix": value}
    raise ValueError(name)
