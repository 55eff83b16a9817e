"""Types for parameters that have a range."""

from typing import Annotated

from annotated_types import Gt, Le

Count = Annotated[int, Gt(0), Le(4096)]
Share = Annotated[float, Gt(0), Le(1)]
