"""Names for the arrays that pass between modules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating[Any]]  # float64 throughout
Codes = NDArray[np.intp]
Mask = NDArray[np.bool_]
