"""NumPy's arrays as the library's tensors, and back."""

import bisect
import itertools
import json
import sys
from collections.abc import Callable, Container, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._errors import Error, refusal

Feeds = Mapping[str, ArrayLike]

_BITS_OF_NARROW = {"int2": 2, "uint2": 2, "int4": 4, "uint4": 4, "float4_e2m1fn": 4}


def _numpy_dtype(name: str) -> np.dtype[Any]:
    name = name.removeprefix("q")  # TensorFlow's quantised types, such as qint8, hold plain integers.
    if name in np.sctypeDict:
        return np.dtype(name)
    try:
        import ml_dtypes
        dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, name))
        return dtype
    except (ImportError, AttributeError):
        raise refusal(f"NumPy has no {name}.", "Install a recent ml_dtypes, which adds it.") from None


def _address(array: NDArray[Any]) -> int:
    return int(array.__array_interface__["data"][0])


def _from_torch(value: Any) -> Any:
    """NumPy cannot read a tensor that needs a gradient, is a lazy view, or has a dtype of ml_dtypes."""
    torch = sys.modules.get("torch")
    if not (torch and isinstance(value, torch.Tensor)):
        return value
    value = value.detach().resolve_conj().resolve_neg()
    dtype = str(value.dtype).removeprefix("torch.")
    if dtype == "bfloat16" or dtype.startswith("float8"):
        return value.view(torch.int16 if dtype == "bfloat16" else torch.uint8).numpy().view(_numpy_dtype(dtype))
    return value


def _python_integers(value: ArrayLike, array: NDArray[Any]) -> _native.Tensor | None:
    """Python's integers and booleans have no dtype, so they go as text and take the one that the model wants."""
    # Text cannot tell the axes that follow an empty one.
    if not isinstance(value, (int, list, tuple, range)) or 0 in array.shape[:-1]:
        return None
    if array.dtype.kind in "biu" or (array.dtype.kind == "f" and array.size == 0):
        return _native.Tensor.from_text(json.dumps(array.tolist()), array.dtype.name)
    # NumPy makes floats or objects of integers that int64 cannot hold.
    if array.dtype == object or (array.dtype == np.float64 and (array >= 2.0 ** 63).any()):
        exact = np.array(value, dtype=object)
        if exact.size and all(type(item) is int for item in exact.reshape(-1)):
            return _native.Tensor.from_text(json.dumps(exact.tolist()), "float64")
    return None


def _as_array(name: str, value: ArrayLike) -> NDArray[Any]:
    if isinstance(value, np.ma.MaskedArray):
        raise refusal("A masked array would lose its mask.", "Give what its filled() returns.", name)
    if isinstance(value, (str, bytes)):  # NumPy would drop the zeros that it ends in.
        return np.array(value, dtype=object)
    try:
        array = np.asarray(_from_torch(value))
    except (TypeError, ValueError, RuntimeError) as error:
        raise refusal(f"The value is no array: {error}", "Give a NumPy array.", name) from error
    # Likewise in a list. It would also turn numbers among strings into text.
    return np.array(value, dtype=object) if array.dtype.kind in "SU" else array


def _may_be_sequence(value: object) -> bool:
    return isinstance(value, (list, tuple)) and all(hasattr(item, "shape") for item in value)


class Exchange:
    """The values that go into one call, and those that come out.

    An exchange that `lends` hands arrays over without a copy. The caller may write to them once the call is over, so
    a result that is still such an array's memory is copied. What outlives its call needs one that does not lend.
    """

    def __init__(self, *, lends: bool = False) -> None:
        self._lends = lends
        self._lent: list[tuple[int, int]] = []
        self._furthest_ends: list[int] = []

    def tensors(self, values: Feeds, sequence_names: Callable[[], Container[str]] = tuple) -> dict[str, _native.Tensor]:
        """A list of arrays is stacked, unless its name is that of a sequence."""
        if not isinstance(values, Mapping):
            raise TypeError(f"Values go by name, as in {{'x': x}}, and not as a {type(values).__name__}.")
        sequences = sequence_names() if any(map(_may_be_sequence, values.values())) else ()
        return {name: self._sequence(name, value) if name in sequences and _may_be_sequence(value)
                else self.tensor(name, value) for name, value in values.items()}

    def _sequence(self, name: str, items: Any) -> _native.Tensor:
        return _native.Tensor.from_items([self.tensor(name, item) for item in items])

    def tensor(self, name: str, value: ArrayLike) -> _native.Tensor:
        array = _as_array(name, value)
        if (integers := _python_integers(value, array)) is not None:
            return integers
        if array.dtype.kind in "OT":
            items = array.reshape(-1).tolist()
            if not all(isinstance(item, (str, bytes)) for item in items):
                raise refusal("The value is neither all numbers of one dtype nor all strings.", "Give a NumPy array.",
                              name)
            return _native.Tensor.of_strings(array.shape, items)
        dtype = array.dtype.name
        if not _native.is_dtype(dtype):
            raise refusal(f"No model takes the dtype {array.dtype}.", "Cast it with astype().", name)
        if not (self._lends and array.flags.c_contiguous and array.dtype.isnative):
            array = array.astype(array.dtype if array.dtype.isnative else array.dtype.newbyteorder("="), order="C")
        data = array.reshape(-1).view(np.uint8)
        if dtype in _BITS_OF_NARROW:  # ml_dtypes does not promise that the spare bits are 0.
            data = data & np.uint8(2 ** _BITS_OF_NARROW[dtype] - 1)
        if self._lends:
            self._lent.append((_address(data), _address(data) + data.size))
        return _native.Tensor.borrowing(dtype, array.shape, data)

    def values(self, tensors: Mapping[str, _native.Tensor]) -> dict[str, Any]:
        return {name: self.value(tensor) for name, tensor in tensors.items()}

    def value(self, tensor: _native.Tensor) -> Any:
        """A read-only array; a list for a list or a dataset; None for an item that was never written."""
        if tensor.dtype in ("variant", "resource"):
            try:
                items = tensor.items()
            except Error:  # Any other handle has only a description.
                return tensor.text(0)
            return [self.value(item) for item in items]
        if not tensor.exists:
            return None
        if tensor.dtype == "string":
            array = np.array(tensor.strings(), dtype=object)
        else:
            data = tensor.data()
            array = (data.copy() if self._is_lent(data) else data).view(_numpy_dtype(tensor.dtype))
        array.flags.writeable = False
        return array.reshape(tensor.dims)

    def _is_lent(self, data: NDArray[Any]) -> bool:
        if len(self._furthest_ends) < len(self._lent):
            self._lent.sort()
            self._furthest_ends = list(itertools.accumulate((end for _, end in self._lent), max))
        address = _address(data)
        begun = bisect.bisect_right(self._lent, address, key=lambda span: span[0])
        return begun > 0 and address < self._furthest_ends[begun - 1]
