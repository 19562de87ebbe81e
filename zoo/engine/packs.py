"""One value for each lane of a block, as an LLVM vector that takes Python's operators."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from llvmlite import ir

DOUBLE, INTEGER = ir.DoubleType(), ir.IntType(64)


class Builder(ir.IRBuilder):
    """Writes a function's instructions, on packs of `lanes` values."""

    def __init__(self, function: Any, lanes: int) -> None:
        super().__init__(function.append_basic_block())
        self.lanes = lanes

    @property
    def doubles(self) -> Any:
        return ir.VectorType(DOUBLE, self.lanes)

    def lanes_of(self, first: Any, second: Any, lanes: range) -> Any:
        """Some lanes of two vectors that are laid end to end."""
        picks = ir.VectorType(ir.IntType(32), len(lanes))(list(lanes))
        return self.shuffle_vector(first, second, picks)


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

    def __init__(self, builder: Builder, value: Any) -> None:
        self.builder: Any = builder
        known = not isinstance(value, ir.Value)
        self.value: Any = builder.doubles([float(value)] * builder.lanes) if known else value

    def like(self, value: Any) -> Pack:
        return value if isinstance(value, Pack) else Pack(self.builder, value)

    @property
    def doubles(self) -> Any:
        if self.value.type.element == DOUBLE:
            return self.value
        return self.builder.uitofp(self.value, self.builder.doubles)

    @property
    def mask(self) -> Any:
        if self.value.type.element != DOUBLE:
            return self.value
        return self.builder.fcmp_unordered("!=", self.value, self.value.type(None))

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
        kind = self.builder.doubles
        signature = ir.FunctionType(kind, [kind] * len(operands))
        function = self.builder.module.declare_intrinsic(
            f"llvm.{name}.v{kind.count}f64", (), signature
        )
        return self.like(self.builder.call(function, operands))

    def on_bits(self, instruction: str, operand: int) -> Pack:
        """Apply an integer instruction to the bits of each double."""
        bits = self.builder.bitcast(self.doubles, ir.VectorType(INTEGER, self.builder.lanes))
        bits = getattr(self.builder, instruction)(bits, bits.type([operand] * self.builder.lanes))
        return self.like(self.builder.bitcast(bits, self.builder.doubles))

    def anywhere(self) -> Any:
        bits = self.builder.bitcast(self.mask, ir.IntType(self.builder.lanes))
        return self.builder.icmp_unsigned("!=", bits, bits.type(0))

    def rarely(self, then: Callable[[], Pack], otherwise: Pack) -> Pack:
        """As `where`, but `then` is worked out only when some lane needs it."""
        usual, before = otherwise.doubles, self.builder.block
        with self.builder.if_then(self.anywhere(), likely=False):
            rare, inside = self.where(then(), otherwise).doubles, self.builder.block
        merged = self.builder.phi(usual.type)
        merged.add_incoming(rare, inside)
        merged.add_incoming(usual, before)
        return self.like(merged)


def subroutine(define: Callable[[Pack], Pack]) -> Callable[[Pack], Pack]:
    """Emit a function's body once in each module, and leave it to LLVM whether to inline it."""

    @wraps(define)
    def call(argument: Pack) -> Pack:
        module, kind = argument.builder.module, argument.builder.doubles
        name = f"{define.__name__}_{kind.count}_lanes"
        if name not in module.globals:
            function = ir.Function(module, ir.FunctionType(kind, [kind]), name)
            function.linkage = "internal"
            builder = Builder(function, kind.count)
            builder.ret(define(Pack(builder, function.args[0])).doubles)
        return argument.like(argument.builder.call(module.globals[name], [argument.doubles]))

    return call
