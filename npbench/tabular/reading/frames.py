"""A DataFrame, a Series or an array as a table."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_list_like, is_numeric_dtype

from npbench.errors import InputError
from npbench.tabular.reading.table import MOST_ROWS, Table


def is_array(given: Any) -> bool:
    """Whether it holds values without the names of columns."""
    is_ordered = is_list_like(given, allow_sets=False) and hasattr(given, "__len__")
    return is_ordered and not isinstance(given, pd.DataFrame | dict)


def numbered(given: Any) -> Any:
    """Values alone get the input `x`: a Series' own index, and else their places."""
    if not is_array(given) or _array(given).shape[1:] not in ((), (1,)):
        return given
    series = pd.Series(given if isinstance(given, pd.Series | pd.Index) else _array(given).ravel())
    if series.name in (None, "x"):
        series = series.rename("y")
    if _is_meant(series.index):
        return series
    return series.rename_axis("x")


def paired(inputs: Any, values: Any) -> pd.DataFrame:
    """Of the inputs' columns, and then `y`."""
    if len(inputs) != len(values) or np.size(values) != len(values):
        raise InputError(f"{len(inputs):,} inputs need as many values, one for each")
    if np.ndim(inputs) == 1:
        return pd.DataFrame({"x": pd.Series(inputs).array, "y": np.ravel(values)})
    columns = pd.DataFrame(_array(inputs)).rename(columns=lambda index: f"x{index + 1}")
    return columns.assign(y=np.ravel(values))


def as_table(given: Any, name: str) -> Table:
    """An index that has a name, or holds times, is a column too."""
    if isinstance(given, pd.Index):
        given = given.to_frame(index=False)
    has_names = isinstance(given, pd.DataFrame | pd.Series)
    if not has_names:
        if not is_array(given) or _array(given).ndim > 2:
            kind = type(given).__name__
            raise InputError(
                f"{name} should be a DataFrame, a Series or an array of rows, not {kind}"
            )
        given = pd.DataFrame(_array(given))
    if not 0 < len(given) <= MOST_ROWS:
        raise InputError(f"{name} should have from 1 to {MOST_ROWS:,} rows")

    frame = pd.DataFrame(given)
    is_repeated = bool({*given.index.names} & {*frame.columns})
    frame = frame.reset_index(drop=is_repeated or not _is_meant(given.index))
    cells = {position: _cells(column) for position, (_, column) in enumerate(frame.items())}
    headers = [[str(label) for label in frame.columns]] if has_names else []
    return Table(pd.DataFrame(cells), headers)


def _is_meant(index: pd.Index) -> bool:
    return any(index.names) or isinstance(index, pd.DatetimeIndex | pd.PeriodIndex)


def _array(given: Any) -> np.ndarray:
    try:
        return np.asarray(given)
    except ValueError:
        raise InputError("the rows of an array should all be equally long") from None


def _cells(column: pd.Series) -> pd.Series:
    """Numbers and times stay as they are. Anything else is read as a file's text would be."""
    column = column.infer_objects()  # Either may come as Python objects.
    is_time = is_datetime64_any_dtype(column) or isinstance(column.dtype, pd.PeriodDtype)
    if is_time or is_numeric_dtype(column):
        return column
    text = column.astype(object).map(lambda value: str(value).strip()).astype(object)
    return text.where(column.notna(), "")
