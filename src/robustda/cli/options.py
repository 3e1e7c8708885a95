"""The arguments that several commands share."""

import functools
import inspect
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, is_dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from robustda.cli import console
from robustda.errors import InputError

if TYPE_CHECKING:
    from robustda.io import TrainingSet

Method = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="fda (the default) or fda-additive for the flexible rule; auto, classical, mq, "
        "winsorized, trimmed, m, mve, mcd, mrcd, ogk, s or mm for the linear rule; qda or qda-NAME "
        "for the quadratic rule; pp or pp-INDEX (fisher, mad, huber, chen, qn) for projection "
        "pursuit.",
    ),
]
LeaveOneOut = Annotated[
    bool, Option("--leave-one-out", help="Hold out one row, or one group, at a time.")
]

FLEXIBLE, LINEAR = "fda", "auto"
# A class's name may hold commas, so an entry ends only after its number.
_ENTRY = re.compile(r"(.*?)=\s*([-+.\deE]+)\s*(?:,|$)")


def make_model(method: str) -> Any:
    """The unfitted classifier that `--method` names."""
    from robustda.discriminant import make_classifier

    return make_classifier(method)


@dataclass(frozen=True, kw_only=True)
class Preparation:
    """What is done to the columns before a linear or quadratic rule sees them."""

    select: Annotated[
        str | None,
        Option(
            metavar="N|auto|stepwise",
            help="Use the best N variables, the fewest that do as well, or SPSS's stepwise choice. "
            "Implies the linear rule.",
        ),
    ] = None
    transform: Annotated[
        str | None,
        Option(
            metavar="log|auto",
            help="Take logarithms, or fit a power to each skewed column. Implies the linear rule.",
        ),
    ] = None

    @property
    def flags(self) -> str:
        """These options as they are typed, each after a space."""
        given = {"select": self.select, "transform": self.transform}
        return "".join(f" --{name} {value}" for name, value in given.items() if value is not None)

    def applied(self, method: str) -> Any:
        """The unfitted classifier of this name, with these options."""
        model, select = make_model(method), self.select
        if not self.flags:
            return model
        if "select" not in model.get_params():
            raise InputError(
                f"--select and --transform are for the linear and quadratic rules, not {method}. "
                f"Leave them out, or use the method {LINEAR}."
            )
        number = int(select) if select and select.isdecimal() else 0
        if not number and select not in (None, "auto", "stepwise"):
            raise InputError(f"--select takes a number from 1, auto or stepwise, not {select!r}.")
        if self.transform not in (None, "log", "auto"):
            raise InputError(f"--transform takes log or auto, not {self.transform!r}.")
        return model.set_params(select=number or select, transformation=self.transform)


@dataclass(frozen=True, kw_only=True)
class Rule(Preparation):
    """The classifier to fit."""

    method: Method = None

    @property
    def name(self) -> str:
        """The method's name, which `--select` or `--transform` alone make the linear rule's."""
        return self.method or (LINEAR if self.flags else FLEXIBLE)

    def model(self) -> Any:
        """The unfitted classifier."""
        return self.applied(self.name)


@dataclass(frozen=True, kw_only=True)
class Decision:
    """How common the classes are, and what mistakes cost."""

    priors: Annotated[
        str | None,
        Option(
            metavar="equal|A=W,B=W",
            help="How common each class is among new rows. By default, as in DATA.",
        ),
    ] = None
    costs: Annotated[
        str | None,
        Option(
            metavar="A=C,A:B=C",
            help="The cost of missing class A, or of answering B for it. Other mistakes cost 1.",
        ),
    ] = None

    def given(self, training: "TrainingSet") -> dict[str, Any]:
        """`priors` and `costs`, as the classifiers and `compare` take them."""
        import numpy as np

        y = training.y if training.weights is None else training.y[training.weights > 0]
        classes = [str(label) for label in np.unique(y)]
        return {"priors": self._priors(classes), "costs": self._costs(classes)}

    def _priors(self, classes: list[str]) -> list[float] | None:
        if self.priors in (None, "equal"):
            return None if self.priors is None else [1.0] * len(classes)
        weights = _entries(str(self.priors))
        if weights.keys() != {*classes} or not any(weights.values()):
            example = ",".join(f"{name}=1" for name in classes)
            raise InputError(
                f"--priors takes 'equal', or a weight for each class, as in {example}."
            )
        return [weights[name] for name in classes]

    def _costs(self, classes: list[str]) -> list[Any] | None:
        if self.costs is None:
            return None
        costs = {classes[0]: 1.0} if self.costs == "equal" else _entries(self.costs)
        pairs = costs.keys() - {*classes}
        if not costs or (pairs and pairs - {f"{a}:{b}" for a in classes for b in classes}):
            from robustda._text import listing

            raise InputError(
                f"--costs takes the cost of missing a class, as in {classes[0]}=5, or of one "
                f"mistake, as in {classes[0]}:{classes[-1]}=5. The classes are {listing(classes)}."
            )
        misses = {name: costs.get(name, 1.0) for name in classes}
        if not pairs:
            return list(misses.values())
        return [[costs.get(f"{a}:{b}", misses[a] * (a != b)) for b in classes] for a in classes]


def _entries(text: str) -> dict[str, float]:
    """The names and numbers of `A=1,B=2`, or none if the text is not like that."""
    try:
        entries = [(name.strip(), float(number)) for name, number in _ENTRY.findall(text)]
    except ValueError:
        return {}
    is_sound = not _ENTRY.sub("", text).strip() and all(0 <= x < float("inf") for _, x in entries)
    return dict(entries) if is_sound and len(dict(entries)) == len(entries) else {}


@dataclass(frozen=True, kw_only=True)
class Data:
    """A table, and what it may leave in doubt."""

    path: Annotated[
        str,
        Argument(
            metavar="DATA",
            help="CSV, TSV, Excel, ODS, Parquet, SPSS, Stata or SAS file; a Parquet folder; "
            "- for standard input; or example:diabetes (Reaven and Miller 1979), example:scats "
            "(Reid 2015) or example:thyroid (Quinlan 1986).",
        ),
    ]
    id: Annotated[
        str | None, Option("--id", metavar="COLUMN", help="The column that names the rows.")
    ] = None
    sheet: Annotated[
        str | None, Option(metavar="NAME", help="The workbook's sheet, by name or number.")
    ] = None
    decimal: Annotated[
        str | None, Option(metavar="point|comma", help="The decimal mark, where 1,234 is unclear.")
    ] = None
    separator: Annotated[
        str | None, Option(metavar="CHAR", help="The separator of a text file, or tab or space.")
    ] = None
    encoding: Annotated[
        str | None,
        Option(metavar="NAME", help="The encoding, if not UTF-8, UTF-16 or Windows-1252."),
    ] = None
    header_row: Annotated[
        int | None, Option(metavar="N", min=0, help="The row of column names, or 0 for none.")
    ] = None

    missing: Annotated[
        list[str] | None,
        Option(metavar="CODES", help="Codes that mean a missing value, as in -999,n.d."),
    ] = None
    transpose: Annotated[
        bool | None, Option("--transpose", help="Each column is a sample, and each row a variable.")
    ] = None

    def files(self, folders: bool = True) -> list[str]:
        """The files that are read, which no output may replace. A missing one is refused."""
        from robustda.io.tables.parquet import parquet_files
        from robustda.io.tables.sources import locate

        if self.path == "-":
            return [self.path]
        path = locate(self.path, folders=folders)
        return list(map(str, parquet_files(path, []) if path.is_dir() else [path]))

    def given(self) -> dict[str, Any]:
        """The options that the user set, as the reader's keywords."""
        return {k: value for k, value in asdict(self).items() if value is not None and k != "path"}


@dataclass(frozen=True, kw_only=True)
class TrainingData(Data):
    """A table with labels, and the columns to learn from."""

    label: Annotated[str, Option("--label", metavar="COLUMN", help="The column of classes.")]
    features: Annotated[
        list[str] | None, Option(metavar="A,B", help="Use only these columns, whatever they hold.")
    ] = None
    drop: Annotated[list[str] | None, Option(metavar="A,B", help="Leave these columns out.")] = None
    categorical: Annotated[
        list[str] | None, Option(metavar="A,B", help="Read these columns as categories.")
    ] = None
    group: Annotated[
        str | None,
        Option(
            "--group",
            metavar="COLUMN",
            help="Keep rows with one value together in validation. By default, an ID that repeats.",
        ),
    ] = None
    weight: Annotated[
        str | None,
        Option("--weight", metavar="COLUMN", help="How many rows each row counts as."),
    ] = None
    na_is_class: Annotated[
        bool | None, Option("--na-is-class/--na-is-missing", help="What the label NA means.")
    ] = None
    match_case: Annotated[
        bool | None, Option("--match-case/--ignore-case", help="Whether Aa and aa differ.")
    ] = None
    singles_are_classes: Annotated[
        bool | None,
        Option(
            "--singles-are-classes/--singles-are-unknown",
            help="Whether a label with one row is a class, or names a specimen to predict.",
        ),
    ] = None

    def read(self) -> "TrainingSet":
        """Read the training set, and print what was skipped or left out."""
        from robustda.io import read_training

        with console.progress("Reading"):
            training = read_training(self.path, **self.given())
        for note in training.notes:
            console.note(note)
        return training


def expand_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of a command's dataclass parameters as parameters of their own."""
    own = inspect.signature(command, eval_str=True).parameters
    groups: dict[str, Any] = {
        name: p.annotation for name, p in own.items() if is_dataclass(p.annotation)
    }

    @functools.wraps(command)
    def run(**given: Any) -> None:
        built = {
            name: group(**{field.name: given.pop(field.name) for field in fields(group)})
            for name, group in groups.items()
        }
        command(**given, **built)

    required: list[inspect.Parameter] = []
    optional: list[inspect.Parameter] = []
    shared: list[inspect.Parameter] = []
    for name, parameter in own.items():
        inner = (
            inspect.signature(groups[name]).parameters.values() if name in groups else [parameter]
        )
        for p in inner:
            kind = required if p.default is p.empty else shared if name in groups else optional
            kind.append(p.replace(kind=p.KEYWORD_ONLY))
    flat = [*required, *optional, *shared]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in flat}
    return run
