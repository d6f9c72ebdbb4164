"""Compiles a kernel that another calls as part of its caller, and no further."""

from typing import Any

import numba
from numba.core import codegen, compiler, typing


class _Unoptimised(codegen.JITCodeLibrary):
    """numba would optimise a callee and make machine code of it, and then do both again for each of its callers."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def compile_into_callers(kernel: Any) -> None:
    """Calls from Python are left as they are."""
    lowered: dict[tuple[Any, ...], Any] = {}

    def get_call_template(arguments: Any, keywords: Any) -> Any:
        signature, types = kernel._compiler.fold_argument_types(tuple(map(_widened, arguments)), keywords)
        if (types := tuple(types)) not in lowered:
            lowered[types] = _lower(kernel, types)
        return typing.make_concrete_template(kernel.__name__, kernel, [lowered[types].signature]), signature, types, {}

    kernel.get_call_template = get_call_template
    kernel.get_overload = lambda types: lowered[tuple(types)].fndesc


def _lower(kernel: Any, types: tuple[Any, ...]) -> Any:
    flags, target = compiler.Flags(), kernel.targetctx
    kernel.targetdescr.options.parse_as_flags(flags, kernel.targetoptions | {"no_cpython_wrapper": True})
    flags.no_compile = True
    library = _Unoptimised(target.codegen(), kernel.__name__)
    result = compiler.compile_extra(kernel.typingctx, target, kernel.py_func, types, None, flags, {}, library=library)
    target.insert_user_function(result.fndesc, result.fndesc, [library])
    return result


def _widened(argument: Any) -> Any:
    """Left alone, numba compiles a kernel anew for every constant and integer width that it is called with."""
    plain = numba.types.unliteral(argument)
    return numba.int64 if plain in numba.types.signed_domain else plain
