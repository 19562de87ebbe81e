"""Write one function of packs, and compile it for this processor with Numba's LLVM."""

import ctypes
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock

from zoo.engine.packs import DOUBLE, INTEGER, Builder, Pack


class Routine:
    """A function of one count and some arrays, which never overlap."""

    def __init__(self, arrays: int, lanes: int) -> None:
        self.lanes = lanes
        self.module = ir.Module()
        signature = ir.FunctionType(ir.VoidType(), [INTEGER, *[ir.PointerType()] * arrays])
        function = ir.Function(self.module, signature, "routine")
        self.count, *self.arrays = function.args
        for array in self.arrays:
            array.add_attribute("noalias")
        self.builder: Any = Builder(function, lanes)

    def loop(self, stop: Any) -> Any:
        return cgutils.for_range(self.builder, stop, intp=INTEGER)

    def at(self, array: Any, row: Any, width: int, column: int, kind: Any = DOUBLE) -> Any:
        """The address of `array[row, column]`, for rows of `width` items."""
        index = self.builder.add(self.builder.mul(row, INTEGER(width)), INTEGER(column))
        return self.builder.gep(array, [index], inbounds=True, source_etype=kind)

    def load(self, array: Any, row: Any, width: int) -> list[Pack]:
        """A row of `width` packs."""
        places = [
            self.at(array, row, width * self.lanes, column * self.lanes) for column in range(width)
        ]
        return [
            Pack(self.builder, self.builder.load(x, align=8, typ=self.builder.doubles))
            for x in places
        ]

    def store(self, array: Any, row: Any, packs: Sequence[Pack]) -> None:
        for column, pack in enumerate(packs):
            place = self.at(array, row, len(packs) * self.lanes, column * self.lanes)
            self.builder.store(pack.doubles, place, align=8)

    def gather(self, array: Any, rows: Sequence[Any], width: int) -> list[Pack]:
        """Each column of `array`, from a different row in each lane."""
        packs = []
        for column in range(width):
            vector = self.builder.doubles(None)
            for lane, row in enumerate(rows):
                item = self.builder.load(self.at(array, row, width, column), typ=DOUBLE)
                vector = self.builder.insert_element(vector, item, INTEGER(lane))
            packs.append(Pack(self.builder, vector))
        return packs

    def scatter_add(self, array: Any, rows: Sequence[Any], packs: Sequence[Pack]) -> None:
        for lane, row in enumerate(rows):
            for column, pack in enumerate(packs):
                place = self.at(array, row, len(packs), column)
                item = self.builder.extract_element(pack.doubles, INTEGER(lane))
                total = self.builder.fadd(self.builder.load(place, typ=DOUBLE), item)
                self.builder.store(total, place)

    def finish(self) -> Compiled:
        self.builder.ret_void()
        return Compiled(str(self.module), len(self.arrays))


class Carried:
    """Packs that change from one pass of a loop to the next. LLVM keeps them in registers."""

    def __init__(self, builder: Any, initial: Sequence[Any]) -> None:
        self.builder = builder
        self.cells = [cgutils.alloca_once(builder, builder.doubles) for _ in initial]
        self.set(initial)

    def get(self) -> list[Pack]:
        return [Pack(self.builder, self.builder.load(cell)) for cell in self.cells]

    def set(self, values: Sequence[Any]) -> None:
        for cell, value in zip(self.cells, values, strict=True):
            self.builder.store(Pack(self.builder, 0).like(value).doubles, cell)


class Compiled:
    """Machine code, made when first needed, that lives as long as this object.

    Calls release the GIL.
    """

    lacking = None  # a kernel that runs by `scan` names here the operation that calls for it

    def __init__(self, source: str, arrays: int) -> None:
        self._source, self._arrays = source, arrays
        self._engine: Any = None

    @cached_property
    def address(self) -> int:
        with global_compiler_lock:
            self._engine = self._engine or self._compile()
            return self._engine.get_function_address("routine")

    def __call__(self, count: int, *arrays: np.ndarray) -> None:
        if not all(each.flags.c_contiguous and each.itemsize == 8 for each in arrays):
            raise TypeError("Compiled routines take contiguous 64-bit arrays.")
        self._call(count, *(array.ctypes.data for array in arrays))

    @cached_property
    def _call(self) -> Any:
        return signature(self._arrays)(self.address)

    def _compile(self) -> Any:
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        machine = binding.Target.from_default_triple().create_target_machine(
            cpu=binding.get_host_cpu_name(),
            features=binding.get_host_cpu_features().flatten(),
            codemodel="jitdefault",
            jit=True,
        )
        module = binding.parse_assembly(self._source)
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        module.verify()
        tuning = binding.create_pipeline_tuning_options(speed_level=2)
        tuning.loop_unrolling = tuning.loop_vectorization = tuning.slp_vectorization = False
        passes = binding.create_pass_builder(machine, tuning)
        passes.getModulePassManager().run(module, passes)
        engine = binding.create_mcjit_compiler(module, machine)
        engine.finalize_object()
        return engine


def signature(arrays: int) -> Any:
    return ctypes.CFUNCTYPE(None, ctypes.c_int64, *[ctypes.c_void_p] * arrays)
