"""One value for each lane of a block, as an LLVM vector that takes Python's operators."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

from llvmlite import ir

from zoo.engine.layout import LANES

DOUBLE, INTEGER = ir.DoubleType(), ir.IntType(64)
DOUBLES, INTEGERS = ir.VectorType(DOUBLE, LANES), ir.VectorType(INTEGER, LANES)
MASK = ir.VectorType(ir.IntType(1), LANES)


def _arithmetic(instruction: str, *, reflected: bool = False) -> Callable[[Pack, Any], Pack]:
    def method(self: Pack, other: Any) -> Pack:
        operands = [self.doubles, self.like(other).doubles][:: -1 if reflected else 1]
        # Fusing a multiply with an add is the only liberty taken with IEEE arithmetic.
        return self.like(getattr(self.builder, instruction)(*operands, flags=("contract",)))

    return method


def _comparison(symbol: str) -> Callable[[Pack, Any], Pack]:
    def method(self: Pack, other: Any) -> Pack:
        return self.like(self.builder.fcmp_ordered(symbol, self.doubles, self.like(other).doubles))

    return method


class Pack:
    """Doubles, or a mask from a comparison; each converts to the other as NumPy's would."""

    def __init__(self, builder: ir.IRBuilder, value: Any) -> None:
        self.builder: Any = builder
        self.value: Any = value if isinstance(value, ir.Value) else DOUBLES([float(value)] * LANES)

    def like(self, value: Any) -> Pack:
        return value if isinstance(value, Pack) else Pack(self.builder, value)

    @property
    def doubles(self) -> Any:
        return self.builder.uitofp(self.value, DOUBLES) if self.value.type == MASK else self.value

    @property
    def mask(self) -> Any:
        if self.value.type == MASK:
            return self.value
        return self.builder.fcmp_unordered("!=", self.value, DOUBLES(None))

    __add__, __radd__ = _arithmetic("fadd"), _arithmetic("fadd", reflected=True)
    __sub__, __rsub__ = _arithmetic("fsub"), _arithmetic("fsub", reflected=True)
    __mul__, __rmul__ = _arithmetic("fmul"), _arithmetic("fmul", reflected=True)
    __truediv__, __rtruediv__ = _arithmetic("fdiv"), _arithmetic("fdiv", reflected=True)
    __lt__, __le__, __gt__, __ge__, equals = map(_comparison, ["<", "<=", ">", ">=", "=="])

    def __neg__(self) -> Pack:
        return self.like(self.builder.fneg(self.doubles))

    def __abs__(self) -> Pack:
        return self.intrinsic("fabs")

    def __invert__(self) -> Pack:
        return self.like(self.builder.not_(self.mask))

    def __and__(self, other: Pack) -> Pack:
        return self.like(self.builder.and_(self.mask, other.mask))

    def __or__(self, other: Pack) -> Pack:
        return self.like(self.builder.or_(self.mask, other.mask))

    def where(self, then: Any, otherwise: Any) -> Pack:
        options = self.like(then).doubles, self.like(otherwise).doubles
        return self.like(self.builder.select(self.mask, *options))

    def intrinsic(self, name: str, *others: Any) -> Pack:
        operands = [self.doubles, *(self.like(other).doubles for other in others)]
        signature = ir.FunctionType(DOUBLES, [DOUBLES] * len(operands))
        function = self.builder.module.declare_intrinsic(f"llvm.{name}.v{LANES}f64", (), signature)
        return self.like(self.builder.call(function, operands))

    def on_bits(self, instruction: str, operand: int) -> Pack:
        """Apply an integer instruction to the bits of each double."""
        bits = self.builder.bitcast(self.doubles, INTEGERS)
        bits = getattr(self.builder, instruction)(bits, INTEGERS([operand] * LANES))
        return self.like(self.builder.bitcast(bits, DOUBLES))

    def anywhere(self) -> Any:
        bits = self.builder.bitcast(self.mask, ir.IntType(LANES))
        return self.builder.icmp_unsigned("!=", bits, bits.type(0))


def subroutine(define: Callable[[Pack], Pack]) -> Callable[[Pack], Pack]:
    """Emit a function's body once in each module, and leave it to LLVM whether to inline it."""

    @wraps(define)
    def call(argument: Pack) -> Pack:
        module, name = argument.builder.module, f"pack_{define.__name__}"
        if name not in module.globals:
            function = ir.Function(module, ir.FunctionType(DOUBLES, [DOUBLES]), name)
            function.linkage = "internal"
            builder = ir.IRBuilder(function.append_basic_block())
            builder.ret(define(Pack(builder, function.args[0])).doubles)
        return argument.like(argument.builder.call(module.globals[name], [argument.doubles]))

    return call
