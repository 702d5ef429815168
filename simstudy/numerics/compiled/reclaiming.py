"""Freeing the arrays that an exception leaves behind, which Numba does not.

A loop's machine code keeps a table of the blocks of memory that it allocates, with a reference to
each. A block that only the table refers to is used again, which is faster than a new one. One that
is handed to Python leaves the table. So after an exception, the table holds just what was lost.

These steps stand in for functions of Numba's runtime, and so are written in LLVM's own terms.
"""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.extending import intrinsic

from simstudy.core.adapters.for_numba import cgutils, codegen
from simstudy.numerics import linking

_PREFIX = "simstudy_"
_MOST_BLOCKS = 48  # each allocation looks through them; any more are left to Numba
_LARGE_BYTES = 65_536  # before so large a block is made, idle ones are freed
# A smaller array may take an idle block with this many times its size to spare. A search over ever
# larger models then works in the same few blocks, which stay in the processor's cache.
_MOST_SPARE = 7

_WORD, _VOID, _ADDRESS = ir.IntType(64), ir.VoidType(), ir.IntType(8).as_pointer()
_REFERENCES, _DESTRUCTOR, _ITS_ARGUMENT, _DATA, _SIZE = range(5)  # Numba's struct MemInfo
_CALLS_RUNNING, _COUNT, _FIRST_BLOCK = range(3)  # the table

_NEW_ARRAY = "NRT_MemInfo_alloc_aligned"
_NEW_OTHER = {
    "NRT_MemInfo_new_varsize_dtor": [_WORD, _ADDRESS],  # a list
    "NRT_meminfo_new_from_pyobject": [_ADDRESS, _ADDRESS],
}
_TO_PYTHON = "NRT_adapt_ndarray_to_python_acqref"


# Numba also makes machine code of a function on its own, outside any loop, and must find this.
_NOTHING = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda block: None)
binding.add_symbol(f"{_PREFIX}note", ctypes.cast(_NOTHING, ctypes.c_void_p).value)


class Library(linking.Library):
    """A loop's code, in which every allocation goes through the table."""

    def _optimize_final_module(self) -> None:
        module = self._final_module
        if any(
            each.name.startswith(codegen.RuntimeLinker.PREFIX) for each in module.global_variables
        ):
            raise NotImplementedError("it is recursive")  # by addresses of one process
        for function in module.functions:
            # Or the linker could share one copy between this loop and a kernel on another thread.
            shared = function.linkage == binding.Linkage.linkonce_odr
            if shared and not function.name.lower().startswith("nrt_"):
                function.linkage = binding.Linkage.internal
                function.name += ".own"  # LLVM may now change its arguments
        super()._optimize_final_module()
        for function in module.functions:
            if function.name in (_NEW_ARRAY, *_NEW_OTHER, _TO_PYTHON, "NRT_incref", "NRT_decref"):
                function.name = _PREFIX + function.name
        steps = self._codegen._create_empty_module("reclaiming")
        _Steps(steps)
        defined = binding.parse_assembly(str(steps))
        self._optimize_functions(defined)
        module.link_in(defined)
        for function in module.functions:
            if function.name == f"{_PREFIX}free_lost":
                function.name += self.name
            elif function.name.startswith(_PREFIX) and not function.is_declaration:
                function.linkage = binding.Linkage.internal


def freeing(library: Any) -> Callable[[], None]:
    """What Python must call after an exception has come out of the loop in this library."""
    address = library.get_pointer_to_function(f"{_PREFIX}free_lost{library.name}")
    return ctypes.PYFUNCTYPE(None)(address)


def _step(name: str) -> Any:
    @intrinsic
    def step(typing: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            _call(builder, _PREFIX + name, _VOID)
            return context.get_dummy_value()

        return types.none(), emit

    return step


begin_call, end_row, end_call = map(_step, ("begin", "end_row", "end"))


def note(context: Any, builder: Any, kind: Any, value: Any) -> None:
    """Put in the table the arrays that were just taken from Python."""
    if isinstance(kind, types.BaseTuple):
        for place, part in enumerate(kind):
            note(context, builder, part, builder.extract_value(value, place))
    elif isinstance(kind, types.Array):
        block = context.make_helper(builder, kind, value).meminfo
        _call(builder, _PREFIX + "note", _VOID, builder.bitcast(block, _ADDRESS))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [each.type for each in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


class _Steps:
    """Defines the functions that work on the table."""

    def __init__(self, module: Any) -> None:
        self.module = module
        kind = ir.ArrayType(_WORD, _FIRST_BLOCK + _MOST_BLOCKS)
        self.table = cgutils.add_global_variable(module, kind, "table")
        self.table.linkage, self.table.initializer = "internal", kind(None)
        self.define("sweep", _VOID, [], self.sweep)
        self.define("note", _VOID, [_ADDRESS], self.note)
        self.define("begin", _VOID, [], lambda: self.add(self.table, _CALLS_RUNNING, 1))
        self.define("end", _VOID, [], self.end)
        self.define("end_row", _VOID, [], self.end_row)
        self.define("NRT_incref", _VOID, [_ADDRESS], lambda block: self.count(block, 1))
        self.define("NRT_decref", _VOID, [_ADDRESS], lambda block: self.count(block, -1))
        self.define("free_lost", _VOID, [], self.free_lost)
        self.define(_NEW_ARRAY, _ADDRESS, [_WORD, ir.IntType(32)], self.new_array)
        for name, kinds in _NEW_OTHER.items():
            self.define(name, _ADDRESS, kinds, lambda *given, name=name: self.new(name, *given))
        number = ir.IntType(32)
        self.define(
            _TO_PYTHON, _ADDRESS, [_ADDRESS, _ADDRESS, number, number, _ADDRESS], self.share
        )

    def define(self, name: str, result: Any, kinds: list[Any], body: Callable[..., Any]) -> None:
        function = ir.Function(self.module, ir.FunctionType(result, kinds), _PREFIX + name)
        self.builder = ir.IRBuilder(function.append_basic_block())
        value = body(*function.args)
        self.builder.ret_void() if result is _VOID else self.builder.ret(value)

    def new_array(self, size: Any, alignment: Any) -> Any:
        builder = self.builder
        low_bits = builder.sub(builder.zext(alignment, _WORD), _WORD(1))
        is_large = builder.icmp_unsigned(">=", size, _WORD(_LARGE_BYTES))
        most_spare = builder.select(is_large, _WORD(0), builder.mul(size, _WORD(_MOST_SPARE)))
        with self.blocks() as (_, block), self.when(block, _REFERENCES, _WORD(1)):
            misfit = builder.or_(
                builder.and_(self.get(block, _DATA), low_bits), self.get(block, _DESTRUCTOR)
            )
            spare = builder.sub(self.get(block, _SIZE), size)  # vast, if the block is too small
            fits = builder.icmp_unsigned("<=", spare, most_spare)
            with builder.if_then(builder.and_(fits, cgutils.is_null(builder, misfit))):
                self.add(block, _REFERENCES, 1)
                builder.ret(block)
        with builder.if_then(is_large):
            _call(builder, _PREFIX + "sweep", _VOID)
        return self.new(_NEW_ARRAY, size, alignment)

    def new(self, name: str, *arguments: Any) -> Any:
        if name != _NEW_ARRAY:  # their size is not known, and may be large
            _call(self.builder, _PREFIX + "sweep", _VOID)
        block = _call(self.builder, name, _ADDRESS, *arguments)
        _call(self.builder, _PREFIX + "note", _VOID, block)
        return block

    def note(self, block: Any) -> None:
        builder = self.builder
        with self.when(self.table, _COUNT, _WORD(_MOST_BLOCKS)):
            _call(builder, _PREFIX + "sweep", _VOID)
        count = self.get(self.table, _COUNT)
        has_room = builder.icmp_unsigned("<", count, _WORD(_MOST_BLOCKS))
        with builder.if_then(builder.and_(has_room, cgutils.is_not_null(builder, block))):
            self.add(block, _REFERENCES, 1)
            builder.store(builder.ptrtoint(block, _WORD), self.slot(count))
            self.add(self.table, _COUNT, 1)

    def sweep(self) -> None:
        with self.blocks() as (place, block), self.when(block, _REFERENCES, _WORD(1)):
            self.remove(place, block)

    def release_all(self) -> None:
        with self.blocks() as (place, block):
            self.remove(place, block)

    def end_row(self) -> None:
        """Idle arrays stay for the next row, which is likely to want the same sizes."""
        builder = self.builder
        with self.blocks() as (place, block):
            others = builder.sub(self.get(block, _REFERENCES), _WORD(1))
            is_more = builder.or_(others, self.get(block, _DESTRUCTOR))
            with builder.if_then(cgutils.is_not_null(builder, is_more)):
                self.remove(place, block)

    def end(self) -> None:
        self.release_all()
        self.add(self.table, _CALLS_RUNNING, -1)

    def count(self, block: Any, step: int) -> None:
        """A loop holds the interpreter's lock, so it is spared Numba's slow, atomic counting."""
        builder = self.builder
        with builder.if_then(cgutils.is_not_null(builder, block)):
            self.add(block, _REFERENCES, step)
            with self.when(block, _REFERENCES, _WORD(0)):
                _call(builder, "NRT_MemInfo_call_dtor", _VOID, block)

    def share(self, array: Any, *others: Any) -> Any:
        owner = self.get(array, 0)  # an array's struct starts with its block
        with self.blocks() as (place, block):
            is_owner = self.builder.icmp_unsigned("==", self.builder.ptrtoint(block, _WORD), owner)
            with self.builder.if_then(is_owner):
                self.remove(place, block)
        return _call(self.builder, _TO_PYTHON, _ADDRESS, array, *others)

    def free_lost(self) -> None:
        """With another call under way, on another thread or further out, some are not lost."""
        builder = self.builder
        with self.when(self.table, _CALLS_RUNNING, _WORD(1)):
            # A list's destructor releases its items, so no block is freed until all have run.
            with self.blocks() as (_, block):
                self.add(block, _REFERENCES, 2**40)
            with self.blocks() as (_, block):
                self.destroy(block)
            with self.blocks() as (_, block):
                builder.store(_WORD(1), self.field(block, _REFERENCES))
        self.release_all()
        with builder.if_then(cgutils.is_not_null(builder, self.get(self.table, _CALLS_RUNNING))):
            self.add(self.table, _CALLS_RUNNING, -1)

    def destroy(self, block: Any) -> None:
        builder, destructor = self.builder, self.get(block, _DESTRUCTOR)
        with builder.if_then(cgutils.is_not_null(builder, destructor)):
            builder.store(_WORD(0), self.field(block, _DESTRUCTOR))
            kind = ir.FunctionType(_VOID, [_WORD] * 3).as_pointer()
            arguments = [self.get(block, each) for each in (_DATA, _SIZE, _ITS_ARGUMENT)]
            builder.call(builder.inttoptr(destructor, kind), arguments)

    def remove(self, place: Any, block: Any) -> None:
        """The last block takes its place."""
        self.add(self.table, _COUNT, -1)
        last = self.builder.load(self.slot(self.get(self.table, _COUNT)))
        self.builder.store(last, self.slot(place))
        _call(self.builder, "NRT_MemInfo_release", _VOID, block)

    @contextmanager
    def blocks(self) -> Iterator[tuple[Any, Any]]:
        """Each place and block, from the last."""
        builder, count = self.builder, self.get(self.table, _COUNT)
        with cgutils.for_range(builder, count) as loop:
            place = builder.sub(builder.sub(count, _WORD(1)), loop.index)
            # Freeing an object can run Python code, which may have emptied the table.
            with builder.if_then(builder.icmp_signed("<", place, self.get(self.table, _COUNT))):
                yield place, builder.inttoptr(builder.load(self.slot(place)), _ADDRESS)

    def when(self, struct: Any, field: int, value: Any) -> Any:
        return self.builder.if_then(
            self.builder.icmp_unsigned("==", self.get(struct, field), value)
        )

    def slot(self, place: Any) -> Any:
        return self.builder.gep(self.field(self.table, _FIRST_BLOCK), [place])

    def field(self, struct: Any, field: int) -> Any:
        return self.builder.gep(self.builder.bitcast(struct, _WORD.as_pointer()), [_WORD(field)])

    def get(self, struct: Any, field: int) -> Any:
        return self.builder.load(self.field(struct, field))

    def add(self, struct: Any, field: int, step: int) -> None:
        total = self.builder.add(self.get(struct, field), _WORD(step))
        self.builder.store(total, self.field(struct, field))
