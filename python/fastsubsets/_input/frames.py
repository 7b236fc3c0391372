"""Named columns from pandas, polars, Arrow, dicts and arrays, read only when asked for."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .columns import Categorical, Column, as_array, from_array, logical, unsupported
from .messages import listed, unknown

# Up to this many rows, copying a column out of pandas costs less than making a Series of it.
_FEW_ROWS = 4096


@dataclass(frozen=True, eq=False)
class Frame:
    """A table of any library."""

    names: tuple[str, ...]
    n: int
    read_at: Callable[[Sequence[int]], Iterable[Column]]
    labels: Any = None
    """The pandas index, if there is one."""

    def read(self, names: Sequence[str]) -> dict[str, Column]:
        """These columns, without a copy where their buffers allow."""
        position = {name: j for j, name in enumerate(self.names)}
        if len(position) < len(self.names):
            counts = Counter(self.names)
            if repeated := [name for name in names if counts[name] > 1]:
                raise ValueError(f"duplicate column names: {listed(repeated)}")
        try:
            positions = [position[name] for name in names]
        except KeyError as error:
            raise unknown("column", error.args[0], self.names) from None
        return dict(zip(names, self.read_at(positions), strict=True))


def as_frame(data: Any) -> Frame | None:
    """The frame that `data` is, or None if its columns have no names."""
    if isinstance(data, np.ndarray):
        return _from_mapping({k: data[k] for k in data.dtype.names}) if data.dtype.names else None
    if isinstance(data, Mapping):
        return _from_mapping(data)
    if _is_pandas(data, "DataFrame"):
        names = tuple(map(str, data.columns.tolist()))
        return Frame(names, len(data), partial(_read_pandas, data, names), data.index)
    if _is_pandas(data, "Series") or (_library(data) == "polars" and hasattr(data, "to_frame")):
        return _from_mapping({"x0" if data.name in (None, "") else data.name: data})
    if _library(data) == "builtins" or is_dask(data):
        return None
    import narwhals as nw

    if _library(data) == "pyarrow" and type(data).__name__ == "RecordBatch":
        data = sys.modules["pyarrow"].table(data)
    table = nw.from_native(data, pass_through=True)
    if isinstance(table, nw.LazyFrame):
        table = table.collect()
    if not isinstance(table, nw.DataFrame):
        return None
    return Frame(tuple(table.columns), len(table), partial(_read_table, table))


def is_dask(data: Any) -> bool:
    return _library(data).startswith("dask")


def as_matrix(X: Any) -> NDArray[Any]:
    """A 2-d array from an array or nested lists; a vector is one column."""
    if not isinstance(X, np.ndarray) and hasattr(X, "toarray"):
        raise ValueError("sparse matrices are not supported; pass X.toarray()")
    try:
        X = as_array(X)
    except ValueError:
        raise ValueError("the rows of X have unequal lengths") from None
    if X.ndim not in (1, 2):
        raise ValueError(f"X must be a data frame or a 2-d array, but has shape {X.shape}")
    matrix: NDArray[Any] = X if X.ndim == 2 else X[:, None]
    return matrix


@lru_cache(maxsize=8)
def array_names(p: int) -> tuple[str, ...]:
    return tuple(f"x{j}" for j in range(p))


def from_matrix(X: NDArray[Any], names: tuple[str, ...]) -> Frame:
    return Frame(
        names, len(X), lambda positions: (from_array(X[:, j], names[j]) for j in positions)
    )


def as_vector(values: Any, name: str, n: int, labels: Any) -> Column:
    """A column that was passed apart from the n rows, with index `labels`, that it belongs to."""
    if type(values) is not np.ndarray and len(getattr(values, "shape", ())) == 2:
        frame = as_frame(values)
        if frame and len(frame.names) == 1:
            values = values.iloc[:, 0] if frame.labels is not None else values[frame.names[0]]
    column = _read_vector(values, name)
    if len(column) != n:
        raise ValueError(f"unequal lengths: {name} has {len(column)} rows, and the data have {n}")
    index = None if labels is None else index_of(values)
    if index is not None and not index.equals(labels):
        raise ValueError(
            f"the index of {name} differs from that of the data, so their rows may not match; "
            "use .loc to pair them by label, or .to_numpy() to pair them by position"
        )
    return column


def index_of(values: Any) -> Any:
    return values.index if _is_pandas(values, "Series") or _is_pandas(values, "DataFrame") else None


def _library(data: Any) -> str:
    return type(data).__module__.partition(".")[0]


def _is_pandas(data: Any, kind: str) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, getattr(pandas, kind))


def _from_mapping(data: Mapping[Any, Any]) -> Frame:
    """As in pandas, a single value stands for a constant column."""
    names, values = tuple(map(str, data)), list(data.values())
    is_single = [isinstance(v, str) or not hasattr(v, "__len__") for v in values]
    n = next((len(v) for v, single in zip(values, is_single, strict=True) if not single), 1)
    labels = next((index for index in map(index_of, values) if index is not None), None)

    def read(j: int) -> Column:
        return as_vector([values[j]] * n if is_single[j] else values[j], names[j], n, labels)

    return Frame(names, n, partial(map, read), labels)


def _read_vector(values: Any, name: str) -> Column:
    if type(values) is not np.ndarray:
        if (
            (_library(values) == "pandas"
            and hasattr(values, "dtype"))
            or _is_pandas(values, "Series")
        ):
            return _read_pandas_series(values, name)
        if _library(values) in ("polars", "pyarrow"):
            import narwhals as nw

            if _library(values) == "pyarrow" and not hasattr(values, "chunks"):
                values = sys.modules["pyarrow"].chunked_array([values])
            return _read_series(nw.from_native(values, series_only=True), name)
        values = as_array(values)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise ValueError(f"{name} must have one value for each row, but has shape {values.shape}")
    return from_array(values, name)


def _read_pandas(data: Any, names: Sequence[str], positions: Sequence[int]) -> Iterable[Column]:
    read: dict[int, Column] = {}
    if len(data) <= _FEW_ROWS and len(positions) > 4:
        dtypes = data.dtypes.tolist()
        # Integers go along only if float64 holds them exactly: they may be the codes of a factor.
        for kinds in ((np.dtype("f8"), np.dtype("i8")), (np.dtype("f4"),)):
            exact = set(kinds)
            if chosen := sorted(j for j in positions if dtypes[j] in exact):
                part = data if len(chosen) == len(names) else data.take(chosen, axis=1)
                block = part.to_numpy(kinds[0])
                has_integers = any(dtypes[j].kind == "i" for j in chosen)
                if not (has_integers and (np.abs(block) >= 2.0**53).any()):
                    read.update(zip(chosen, block.T, strict=True))
    for j in positions:
        yield read[j] if j in read else _read_pandas_series(data.iloc[:, j], names[j])


def _read_pandas_series(series: Any, name: str) -> Column:
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return from_array(series.to_numpy(), name)
    if dtype.name == "category":
        values = getattr(series, "array", series)
        return Categorical(values.codes, tuple(values.categories.tolist()))
    if dtype.kind in "fiu":
        stored = getattr(dtype, "numpy_dtype", None) or dtype.subtype
        if not series.isna().any():
            return np.asarray(series.to_numpy(stored))
        return np.asarray(series.to_numpy(stored if dtype.kind == "f" else float, na_value=np.nan))
    if dtype.kind in "mM":
        raise unsupported(name, dtype)
    codes, distinct = series.factorize()
    return _decode(codes, from_array(np.asarray(distinct, dtype=object), name))


def _decode(codes: NDArray[Any], distinct: Column) -> Column:
    """The column with `distinct[codes[i]]` in row i, and a missing value for code -1."""
    if isinstance(distinct, Categorical):
        codes = np.append(distinct.codes, np.int8(-1))[codes]
        return Categorical(codes, distinct.levels, distinct.is_text)
    return np.append(distinct, np.nan)[codes]


def _read_table(table: Any, positions: Sequence[int]) -> Iterable[Column]:
    names = table.columns
    return (_read_series(table.get_column(names[j]), names[j]) for j in positions)


def _read_series(series: Any, name: str) -> Column:
    """From a narwhals series."""
    import narwhals as nw

    dtype = series.dtype
    if dtype.is_float() or dtype.is_integer():
        return from_array(series.to_numpy(), name)
    if dtype == nw.Boolean:
        numbers = series.cast(nw.Float32).to_numpy()
        return logical(numbers == 1, np.isnan(numbers))
    if dtype.is_temporal() or dtype.is_nested():
        raise unsupported(name, dtype)
    if dtype not in (nw.String, nw.Categorical, nw.Enum):
        return from_array(np.array(series.to_list(), dtype=object), name)
    text = series.cast(nw.String)
    if dtype != nw.String and nw.is_ordered_categorical(series):
        levels = [str(level) for level in series.cat.get_categories().to_list()]
    else:
        levels = sorted(text.unique().drop_nulls().to_list())
    if not levels:
        return np.full(len(series), np.nan)
    codes = text.replace_strict(levels, list(range(len(levels))), return_dtype=nw.Int32)
    return Categorical(codes.fill_null(-1).to_numpy(), tuple(levels), dtype == nw.String)
