"""`first, *_ = values`, which Numba cannot read, for a starred name that is never used."""

from typing import Any

from simstudy.core.adapters.for_numba import FunctionPass, interpreter, ir, register_pass

STARRED = object()
"""What the starred name is set to. A later pass drops it, or refuses it if it is used."""


@register_pass(mutates_CFG=True, analysis_only=False)
class ReadBytecode(FunctionPass):
    """In place of Numba's first pass."""

    _name = "simstudy_read_bytecode"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        reader = _Reader(state.func_id)
        reader.stars = {}
        for step in state.bc:
            if step.opname == "UNPACK_EX":  # which leaves as many values as plain unpacking
                after, before = divmod(step.arg, 256)
                step.opname, step.arg = "UNPACK_SEQUENCE", before + 1 + after
                reader.stars[step.offset] = before
        state.func_ir = reader.interpret(state.bc)
        return True


class _Reader(interpreter.Interpreter):
    stars: dict[int, int]
    """The star's place among the names, for each instruction that has one."""

    def op_UNPACK_SEQUENCE(self, inst: Any, iterable: str, stores: Any, tupleobj: str) -> None:
        if (star := self.stars.get(inst.offset)) is None:
            return super().op_UNPACK_SEQUENCE(inst, iterable, stores, tupleobj)

        def take(index: int, name: str) -> None:
            place = self.store(ir.Const(index, self.loc), f"{name}_index")
            self.store(ir.Expr.getitem(self.get(iterable), place, self.loc), name)

        if 0 < star < len(stores) - 1:  # too few items could otherwise serve both ends
            take(len(stores) - 2, tupleobj)
        for place, name in enumerate(stores):
            if place == star:
                self.store(ir.Global("starred", STARRED, self.loc), name)
            else:
                take(place if place < star else place - len(stores), name)
