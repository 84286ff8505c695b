"""Types and ranges of parameters, and validation that fails with one plain message."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeVar, get_origin

from annotated_types import Interval
from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

from npbench.errors import InputError, unknown

MOST_VALUES = 256
"""The longest list that a parameter takes."""

Kappa = Annotated[float, Interval(gt=1, le=1e30)]
Seed = Annotated[int, Interval(ge=0, le=2**32 - 1)]
Seeds = Annotated[int, Interval(ge=1, le=100)]
Steps = Annotated[int, Interval(ge=1, le=10_000_000)]
Lengthscale = Annotated[float, Interval(ge=1e-3, le=1e3)]
Depth = Annotated[int, Interval(ge=0, le=1024)]
TrainedDepth = Annotated[int, Interval(ge=1, le=256)]
Members = Annotated[int, Interval(ge=2, le=4096)]


class Parameters(BaseModel):
    """The base of every experiment's `Params`. Defaults belong in its YAML, not here."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)

    @field_validator("*", mode="before")
    @classmethod
    def _as_people_write_it(cls, value: Any, info: ValidationInfo) -> Any:
        annotation = cls.model_fields[str(info.field_name)].annotation
        if annotation in (bool, str):
            return value
        if get_origin(annotation) is not list:
            return _number(value)
        values = [_number(v) for v in (value if isinstance(value, list | tuple) else [value])]
        if not 1 <= len(values) <= MOST_VALUES:
            raise ValueError(f"should have between 1 and {MOST_VALUES} values")
        return [v for index, v in enumerate(values) if v not in values[:index]]


def _number(value: Any) -> Any:
    """Read `1e3`, which YAML leaves as text, and refuse `true`, which Python counts as 1."""
    if isinstance(value, bool):
        raise ValueError("should not be true or false")
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        return value


Model = TypeVar("Model", bound=BaseModel)


def validate(model: type[Model], values: Mapping[str, Any]) -> Model:
    """Build `model`, or raise an `InputError` that names the first bad value."""
    try:
        return model.model_validate(values)
    except ValidationError as failure:
        error = failure.errors()[0]
    key = ".".join(part for part in error["loc"] if isinstance(part, str))
    if error["type"] == "extra_forbidden":
        raise unknown("parameter", key, model.model_fields)
    problem = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if not key:
        raise InputError(problem)
    raise InputError(f"{key} {problem} (got {str(error['input'])[:60]})")
