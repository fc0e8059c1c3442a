"""Reading pickled arrays without running the code that a pickle can name.

A pickle is not even given NumPy's own constructors, which would let it pass off any bytes as the
addresses of objects. It gets stand-ins that take the same arguments.
"""

import codecs
import math
import pickle
from collections import OrderedDict
from pathlib import Path
from typing import Any

import numpy as np

from fewbench.errors import UserError


class _Dtype:
    """Of its state only the byte order counts: the rest could deny that it holds objects."""

    def __init__(self, code: str, *_: object) -> None:
        self.real = np.dtype(code)
        if self.real.kind not in "biufSUO":
            raise pickle.UnpicklingError(f"it holds arrays of {self.real}, not of numbers or text")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.real = self.real.newbyteorder(state[1])


class _Array(np.ndarray):
    def __setstate__(self, state: Any) -> None:
        *_, shape, dtype, fortran, content = state
        if isinstance(content, list) and len(content) != math.prod(shape):
            raise pickle.UnpicklingError("an array's content does not fit its shape")
        super().__setstate__((1, shape, dtype.real, fortran, content))


def _from_bytes(content: bytes | bytearray | str, dtype: _Dtype) -> _Array:
    if not isinstance(content, bytes | bytearray):  # Python 2's; another array could be freed
        content = str.encode(content, "latin1")
    return np.frombuffer(content, dtype.real).view(_Array)


def _from_buffer(content: bytes, dtype: _Dtype, shape: Any, order: Any, axes: Any = None) -> Any:
    values = _from_bytes(content, dtype)
    if axes is None:
        return values.reshape(shape, order=order)
    return values.reshape(shape).transpose(axes)


def _scalar(dtype: _Dtype, content: bytes) -> Any:
    return _from_bytes(content, dtype)[0] if content else dtype.real.type()


STAND_INS = {
    ("numpy", "ndarray"): None,  # only ever an argument of `_reconstruct`
    ("numpy", "dtype"): _Dtype,
    ("numpy._core.multiarray", "_reconstruct"): lambda *_: _Array(0),
    ("numpy._core.multiarray", "scalar"): _scalar,
    ("numpy._core.numeric", "_frombuffer"): _from_buffer,
    ("collections", "OrderedDict"): OrderedDict,
    ("_codecs", "encode"): codecs.encode,  # how protocol 2 spells bytes
    ("__builtin__", "bytes"): lambda: b"",
}


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        module = module.replace("numpy.core", "numpy._core")  # its name before NumPy 2
        if (module, name) not in STAND_INS:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which is not plain data")
        return STAND_INS[module, name]


def load_pickle(path: Path) -> Any:
    with path.open("rb") as file:
        try:
            return _ArrayUnpickler(file, encoding="latin1").load()  # latin1 opens Python 2's
        except Exception as error:  # a damaged pickle can raise nearly anything
            raise UserError(f"Cannot read {path}: {error}.") from None
