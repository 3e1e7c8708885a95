"""The model file's schema. The fitted parts' fields are those of their dataclasses.

Once a version is released, a part may only gain fields that have defaults. Any other change needs
a new version, and a conversion like `version1`.
"""

from dataclasses import fields, is_dataclass
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct

from robustda.core.scatter import Scatter
from robustda.discriminant import ProjectionPursuitLDA, RobustFDA, RobustLDA, RobustQDA
from robustda.discriminant.decision import Decision
from robustda.discriminant.fda.bases import Kernel
from robustda.discriminant.fda.canonical import Canonical
from robustda.discriminant.fda.gaps import Imputation
from robustda.discriminant.fda.rule import FlexibleRule, Inputs, Member
from robustda.discriminant.fda.scale import CommonScale
from robustda.discriminant.fda.screen import ScaledScreen
from robustda.discriminant.label_noise import LabelNoise
from robustda.discriminant.pursuit.rule import PursuitRule
from robustda.discriminant.rule import LinearRule, QuadraticRule
from robustda.discriminant.selection import Selection
from robustda.discriminant.wrong_labels import Link, NoisePosterior
from robustda.io.models.parts import stored_type, struct_of
from robustda.outliers.cells import Fences
from robustda.outliers.screen import Screen
from robustda.preprocessing import Features, Transformation

FORMAT = "robustda-model"
VERSION = 2

#: Each classifier that can be saved, and its kind of rule.
RULES: dict[type, Any] = {
    RobustLDA: LinearRule,
    RobustQDA: QuadraticRule,
    RobustFDA: FlexibleRule,
    ProjectionPursuitLDA: PursuitRule,
}
#: The fitted attributes that are saved, less their last underscore. None may describe single rows.
PARTS: dict[str, Any] = {
    "features": Features,
    "fences": Fences | None,
    "rule": LinearRule | QuadraticRule | FlexibleRule | PursuitRule,
    "decision": Decision,
    "screen": Screen | ScaledScreen,
    "label_noise": NoisePosterior,
    "selection": Selection | None,
}
# Compiled loops don't check their bounds, so loading checks these. K is the number of classes. Any
# other letter is set where it first occurs, and holds for the rest of that part and those in it.
_SHAPES: dict[type, dict[str, str]] = {
    Scatter: {"scale": "p", "axes": "pr", "variances": "r"},
    Transformation: {"power": "p", "shift": "p", "floor": "p"},
    Fences: {"low": "Kp", "high": "Kp"},
    LinearRule: {"centres": "Kp", "shares": "K"},
    QuadraticRule: {"centres": "Kp", "scatters": "K"},
    PursuitRule: {"directions": "Pp", "cutoffs": "P", "slopes": "P", "index_values": "P"},
    FlexibleRule: {"centres": "Kp"},
    Inputs: {"gaps": "g"},
    CommonScale: {"knots": "pk", "heights": "pk"},
    Imputation: {"relevance": "p", "donors": "dp", "shares": "K"},
    Member: {"coefficients": "mK", "constants": "K"},
    Kernel: {"landmarks": "mi", "relevance": "i"},
    Canonical: {"coefficients": "Kv", "origin": "v", "between": "v"},
    Decision: {"constants": "K", "priors": "K", "shifts": "K"},
    LabelNoise: {"shares": "K"},
    Link: {"constants": "K", "shares": "K"},
    NoisePosterior: {"models": "R", "chances": "R"},
    Screen: {"columns": "p", "centres": "Kq", "medians": "K", "cutoffs": "K"},
}
_SHAPES[ScaledScreen] = _SHAPES[Screen]


class Classes(Struct, forbid_unknown_fields=True):
    """The sorted labels, their NumPy type, and their training rows' total weights."""

    type: Annotated[str, Meta(pattern=r"^(str|object|bool|u?int\d+|float\d+|datetime64\[\w+\])$")]
    labels: Annotated[list[str | bool | int | float], Meta(min_length=2)]
    counts: list[int | float]


class Header(Struct):
    """What every version of the format holds."""

    format: Literal["robustda-model"]
    version: Annotated[int, Meta(ge=1, le=VERSION)]
    checksum: str
    classifier: str
    parameters: dict[str, Any]
    classes: Classes
    notes: list[str]


Model = msgspec.defstruct(
    "Model",
    [
        *((name, stored_type(kind)) for name, kind in PARTS.items()),
        ("scatters", list[struct_of(Scatter)]),  # type: ignore[misc]
    ],
    bases=(Header,),
    forbid_unknown_fields=True,
)


def check_shapes(part: Any, sizes: dict[str, int]) -> None:
    """Raise ValueError unless a part's arrays fit each other and the `sizes` known so far."""
    if isinstance(part, tuple | list):
        for item in part:
            check_shapes(item, sizes)
    elif is_dataclass(part):
        sizes = sizes.copy()
        for name, letters in _SHAPES.get(type(part), {}).items():
            if (value := getattr(part, name)) is None:
                continue
            shape = (len(value),) if isinstance(value, tuple) else np.shape(value)
            if len(shape) != len(letters) or shape != tuple(map(sizes.setdefault, letters, shape)):
                raise ValueError(f"'{name}' has the wrong shape")
        for field in fields(part):
            # The screen's scatters span only the columns that its distances use.
            narrow = isinstance(part, Screen) and field.name == "scatters"
            check_shapes(getattr(part, field.name), sizes | {"p": sizes["q"]} if narrow else sizes)
