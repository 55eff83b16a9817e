"""Types for parameters that have a range."""

from typing import Annotated, Literal

from annotated_types import Ge, Gt, Le

Auto = Literal["auto"]
Count = Annotated[int, Gt(0), Le(4096)]
Share = Annotated[float, Gt(0), Le(1)]
Span = Annotated[int, Ge(4), Le(4096)]  # a stretch of the read, in bases
