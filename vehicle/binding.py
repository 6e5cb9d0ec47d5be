"""Calls to compiled functions without numba's dispatch, which can cost more than the function."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, cast

import numba
import numpy as np
from numba.core import cgutils, types
from numba.core.extending import NativeValue, models, register_model, unbox


def bind_arguments[Result](
    function: Callable[..., Result], *arguments: Any, examples: tuple[Any, ...] = ()
) -> Callable[..., Result]:
    """Compile `function` now, and return it with its leading `arguments` fixed.

    The remaining arguments are not checked: each must have the type of its entry in `examples`,
    and an array also the same dtype, number of dimensions and contiguity. `function` must not
    return an array argument or a view of one.
    """
    if isinstance(function, numba.core.dispatcher.Dispatcher):  # not with NUMBA_DISABLE_JIT
        function = cast(Any, function).compile(tuple(map(_infer_type, (*arguments, *examples))))
    return partial(function, *arguments)


class BorrowedArray(types.Array):
    """An array argument that the caller keeps alive, so that it needs no reference count.

    numba allocates and frees one for each ordinary array argument, on every call.
    """


register_model(BorrowedArray)(models.ArrayModel)


@unbox(BorrowedArray)  # type: ignore[untyped-decorator]
def _unbox_borrowed_array(array_type: BorrowedArray, value: Any, unboxer: Any) -> Any:
    builder, api = unboxer.builder, unboxer.pyapi
    pointer = cgutils.alloca_once(builder, unboxer.context.get_value_type(array_type), zfill=True)
    signature = cgutils.ir.FunctionType(cgutils.int32_t, [api.pyobj, api.voidptr])
    adapt = cgutils.get_or_insert_function(builder.module, signature, "numba_adapt_ndarray")
    error_code = builder.call(adapt, [value, builder.bitcast(pointer, api.voidptr)])
    has_failed = cgutils.is_not_null(builder, error_code)
    with builder.if_then(has_failed, likely=False):
        api.err_set_string("PyExc_TypeError", "expected a numpy array")
    return NativeValue(builder.load(pointer), is_error=has_failed)


def _infer_type(value: Any) -> Any:
    if type(value) is not np.ndarray:
        return numba.typeof(value)
    layout = "C" if value.flags.c_contiguous else "A"
    return _build_array_type(value.dtype, value.ndim, layout, not value.flags.writeable)


@cache
def _build_array_type(dtype: np.dtype[Any], ndim: int, layout: Any, readonly: bool) -> Any:
    """Cached, since converting a structured dtype takes milliseconds."""
    return BorrowedArray(numba.from_dtype(dtype), ndim, layout, readonly=readonly)
