"""The model file's schema. It is apart from the classifiers, which may change while it may not.

A later version may only add optional fields, or come with a conversion from this one.
"""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

FORMAT = "robustda-model"
VERSION = 1

Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[float, Meta(gt=0)]
Numbers = list[float | Literal["inf", "-inf", "nan"]]


class _Part(msgspec.Struct, forbid_unknown_fields=True):
    pass


class Matrix(_Part):
    """Values row by row (order C) or column by column (order F)."""

    shape: tuple[Count, Count]
    order: Literal["C", "F"]
    values: Numbers


class Scatter(_Part):
    """D (V diag(variances) V' + floor (I - V V')) D, with D = diag(scale) and V = axes."""

    scale: list[Positive]
    axes: Matrix
    variances: list[Positive]
    floor: Annotated[float, Meta(ge=0)]


class _Rule(_Part, tag_field="kind"):
    centres: Matrix
    priors: list[Annotated[float, Meta(ge=0)]]


class LinearRule(_Rule, tag="linear"):
    """Normal classes with one scatter, which is given by its position in `scatters`."""

    scatter: Count
    temperature: Positive
    prior_weight: Positive


class QuadraticRule(_Rule, tag="quadratic"):
    """Normal classes with a scatter each."""

    scatters: list[Count]
    temperature: Positive
    prior_weight: Positive


class PursuitRule(_Rule, tag="pursuit"):
    """For each pair of classes, the log odds slope * (direction . x - cutoff)."""

    scatter: Count
    costs: Numbers
    directions: Matrix
    cutoffs: Numbers
    slopes: Numbers
    index_values: Numbers


class Screen(_Part):
    """A row is unlike every class if each squared distance is above its cutoff."""

    centres: Matrix
    scatters: list[Count]
    medians: Numbers
    cutoffs: Numbers


class Classes(_Part):
    """The sorted labels, their NumPy type, and their numbers of training rows."""

    type: Annotated[str, Meta(pattern=r"^(str|object|bool|u?int\d+|float\d+|datetime64\[\w+\])$")]
    labels: Annotated[list[str | bool | int | float], Meta(min_length=2)]
    counts: list[Count]


class Column(_Part):
    """A numeric column, or a categorical one with a 0/1 feature for each category but the first."""

    name: str
    categories: Annotated[list[str], Meta(min_length=2)] | None


class Encoding(_Part):
    """How a raw table becomes the features."""

    columns: list[Column]
    label: str | None
    id: str | None


class Model(_Part):
    """A fitted robustda classifier."""

    format: Literal["robustda-model"]
    version: Literal[1]
    checksum: str
    classifier: Literal["RobustLDA", "RobustQDA", "ProjectionPursuitLDA"]
    parameters: dict[str, Any]
    classes: Classes
    feature_names: list[str] | None
    encoding: Encoding | None
    notes: list[str]
    rule: LinearRule | QuadraticRule | PursuitRule
    screen: Screen
    scatters: list[Scatter]


def json_schema() -> dict[str, Any]:
    """The format as a JSON Schema."""
    return msgspec.json.schema(Model)
