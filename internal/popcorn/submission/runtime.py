# What follows compiles the files with NVRTC and launches them through the CUDA driver, on the default queue, which is
# also PyTorch's. Every call does all of its work: only code and scratch memory are kept from one call to the next.
import ctypes
import functools
import glob
import os
import shutil
import struct
import sys
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any

Addresses = dict[str, int]  # of the buffers, by name


@functools.cache
def driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def check(status: int, doing: str) -> None:
    if status != 0:
        text = c_char_p()
        driver().cuGetErrorString(status, byref(text))
        raise RuntimeError(f"{doing}: {(text.value or b'unknown error').decode()} (CUDA error {status})")


def arch_of_card() -> str:
    card, major, minor = c_int(), c_int(), c_int()
    check(driver().cuCtxGetDevice(byref(card)), "finding the GPU")
    check(driver().cuDeviceGetAttribute(byref(major), 75, card), "asking for the GPU's compute capability")
    check(driver().cuDeviceGetAttribute(byref(minor), 76, card), "asking for the GPU's compute capability")
    return f"sm_{major.value}{minor.value}"


@functools.cache
def toolkit() -> tuple[ctypes.CDLL, list[str]]:
    """Returns NVRTC and the folders of its headers: a CUDA toolkit's, or else those of NVIDIA's wheels."""
    roots = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda"]
    if nvcc := shutil.which("nvcc"):
        roots.append(os.path.dirname(os.path.dirname(os.path.realpath(nvcc))))
    roots += [os.path.join(folder, "nvidia") for folder in sys.path]

    def find(root: str, pattern: str) -> list[str]:
        depths = "", "*", "targets/*", "nvidia/*"
        return [path for depth in depths for path in sorted(glob.glob(f"{root}/{depth}/{pattern}"))]

    for root in (glob.escape(root) for root in roots if root):
        libraries = find(root, "lib*/libnvrtc.so.*")
        if libraries and find(root, "include/cuda_fp16.h"):
            # NVRTC opens its builtins by bare name, which finds them only if they are loaded already.
            for builtins in find(glob.escape(os.path.dirname(libraries[0])), "libnvrtc-builtins.so.*"):
                ctypes.CDLL(builtins)
            cutlass = find(glob.escape(os.environ.get("CUTLASS_PATH", "/opt/cutlass")), "include")
            return ctypes.CDLL(libraries[0]), find(root, "include") + find(root, "include/cccl") + cutlass
    raise RuntimeError("no NVRTC with headers was found: set CUDA_HOME to the compiler's folder in `cudatour doctor`")


# PyTorch's wheels bring NVRTC without libcu++, of which most kernels want only the integer types.
INTEGER_TYPES = """#pragma once
typedef signed char int8_t; typedef short int16_t; typedef int int32_t; typedef long long int64_t, intptr_t, intmax_t;
typedef unsigned char uint8_t; typedef unsigned short uint16_t; typedef unsigned uint32_t;
typedef unsigned long long uint64_t, uintptr_t, uintmax_t;
"""


def strings(texts: Sequence[str]) -> Any:
    return (c_char_p * len(texts))(*(text.encode() for text in texts))


def output_of(program: c_void_p, kind: str) -> bytes:
    nvrtc, size = toolkit()[0], c_size_t()
    nvrtc[f"nvrtcGet{kind}Size"](program, byref(size))
    output = ctypes.create_string_buffer(size.value)
    nvrtc[f"nvrtcGet{kind}"](program, output)
    return output.raw


class Program:
    """One of the files, compiled with some options. A file whose name ends in .ptx goes to the driver as it is."""

    def __init__(self, files: dict[str, str], name: str, arch: str, kernels: list[str], options: list[str]) -> None:
        self.files, self.name, self.arch, self.kernels, self.options = files, name, arch, kernels, options

    def build(self, arch: str) -> tuple[bytes, dict[str, bytes]]:
        """Returns the code, and the symbol of each kernel in it. It needs no GPU."""
        text = self.files[self.name].encode()
        if self.name.endswith(".ptx"):
            return text, {kernel: kernel.encode() for kernel in self.kernels}
        nvrtc, folders = toolkit()
        program, headers = c_void_p(), {name: text for name, text in self.files.items() if name != self.name}
        if not any(os.path.exists(f"{folder}/cuda/std/cstdint") for folder in folders):
            headers["cuda/std/cstdint"] = INTEGER_TYPES
        texts, names = strings(list(headers.values())), strings(list(headers))
        status = nvrtc.nvrtcCreateProgram(byref(program), text, b"./" + self.name.encode(), len(names), texts, names)
        for kernel in self.kernels:
            status = status or nvrtc.nvrtcAddNameExpression(program, kernel.encode())
        options = [f"--gpu-architecture={arch}", *self.options, *(f"--include-path={folder}" for folder in folders)]
        if status or nvrtc.nvrtcCompileProgram(program, len(options), strings(options)):
            log = output_of(program, "ProgramLog").rstrip(b"\0").decode(errors="replace")
            raise RuntimeError(f"{self.name} does not compile for {arch}:\n{log}")
        symbols, symbol = {}, c_char_p()
        for kernel in self.kernels:
            nvrtc.nvrtcGetLoweredName(program, kernel.encode(), byref(symbol))
            symbols[kernel] = symbol.value or b""
        cubin = output_of(program, "CUBIN")
        nvrtc.nvrtcDestroyProgram(byref(program))
        return cubin, symbols

    @functools.cached_property
    def functions(self) -> dict[str, c_void_p]:
        arch = arch_of_card()
        if self.arch.endswith("a"):
            if self.arch != arch + "a":
                raise RuntimeError(f"{self.name} needs {self.arch}, and this GPU is {arch}")
            arch = self.arch
        (code, symbols), module = self.build(arch), c_void_p()
        check(driver().cuModuleLoadData(byref(module), code), f"loading {self.name}")
        functions = {kernel: c_void_p() for kernel in symbols}
        for kernel, function in functions.items():
            check(driver().cuModuleGetFunction(byref(function), module, symbols[kernel]), f"finding {kernel}")
        return functions


class At:
    """An address: that of a tensor or a scratch buffer, plus some bytes."""

    size = 8

    def __init__(self, buffer: str, offset: int = 0) -> None:
        self.buffer, self.offset = buffer, offset

    def pointer(self, addresses: Addresses) -> c_uint64:
        return c_uint64(addresses[self.buffer] + self.offset)

    def write(self, place: int, addresses: Addresses) -> None:
        c_uint64.from_address(place).value = addresses[self.buffer] + self.offset


class TensorMap:
    """A CUtensorMap. The innermost dimension comes first, and strides and the swizzle are in bytes."""

    size = 128
    TYPES = ("u8", "u16", "u32", "i32", "u64", "i64", "f16", "f32", "f64", "bf16")

    def __init__(
        self, at: At, of: str, dims: list[int], strides: list[int], box: list[int], swizzle: int, nan: bool = False
    ) -> None:
        rank, no_interleave, promote_to_128_bytes = len(dims), 0, 2
        self.at, self.type, self.rank = at, self.TYPES.index(of), rank
        sizes = (c_uint64 * rank)(*dims), (c_uint64 * rank)(*strides), (c_uint32 * rank)(*box)
        steps = (c_uint32 * rank)(*[1] * rank)
        self.rest = (*sizes, steps, no_interleave, (swizzle // 32).bit_length(), promote_to_128_bytes, int(nan))

    def write(self, place: int, addresses: Addresses) -> None:
        arguments = c_void_p(place), self.type, self.rank, self.at.pointer(addresses), *self.rest
        check(driver().cuTensorMapEncodeTiled(*arguments), "encoding a tensor map")


def i32(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}i", *values)


Field = bytes | At | TensorMap
Value = Field | list[Field]  # a list is a struct


class Packed:
    """The bytes of a value. Its addresses and tensor maps are filled in for each call, since the tensors move."""

    def __init__(self, value: Value) -> None:
        fields = value if isinstance(value, list) else [value]
        sizes = [len(field) if isinstance(field, bytes) else field.size for field in fields]
        self.size = sum(sizes)
        self.room = ctypes.create_string_buffer(self.size + TensorMap.size)
        self.start = place = ctypes.addressof(self.room) + -ctypes.addressof(self.room) % TensorMap.size
        self.gaps: list[tuple[At | TensorMap, int]] = []
        for field, size in zip(fields, sizes):
            if isinstance(field, bytes):
                ctypes.memmove(place, field, size)
            else:
                self.gaps.append((field, place))
            place += size

    def fill_in(self, addresses: Addresses) -> None:
        for field, place in self.gaps:
            field.write(place, addresses)


Dim3 = tuple[int, int, int]


class Launch:
    """kernel<<<grid, block, shared>>>(*args). One that overlaps is a programmatic dependent launch."""

    def __init__(
        self,
        program: Program,
        kernel: str,
        grid: Dim3,
        block: Dim3,
        args: list[Value],
        shared: int = 0,
        cluster: Dim3 | None = None,
        cooperative: bool = False,
        overlaps: bool = False,
    ) -> None:
        self.program, self.kernel, self.shared = program, kernel, shared
        self.args = [Packed(arg) for arg in args]
        self.pointers = (c_void_p * len(args))(*(arg.start for arg in self.args))
        # CUlaunchAttribute is an id and a union of 64 bytes. CUlaunchConfig follows.
        wanted = {4: cluster, 2: cooperative and (1, 0, 0), 6: overlaps and (1, 0, 0)}
        attributes = [struct.pack("<Q3I52x", number, *value) for number, value in wanted.items() if value]
        self.attributes = Packed(b"".join(attributes))
        self.config = struct.pack("<7I4xQQI4x", *grid, *block, shared, 0, self.attributes.start, len(attributes))

    @functools.cached_property
    def function(self) -> c_void_p:
        function, allowed, most_dynamic_shared = self.program.functions[self.kernel], c_int(), 8
        check(driver().cuFuncGetAttribute(byref(allowed), most_dynamic_shared, function), "asking about shared memory")
        if self.shared > allowed.value:
            check(driver().cuFuncSetAttribute(function, most_dynamic_shared, self.shared), "asking for shared memory")
        return function

    def enqueue(self, addresses: Addresses) -> None:
        function = self.function
        for arg in self.args:
            arg.fill_in(addresses)
        check(driver().cuLaunchKernelEx(self.config, function, self.pointers, None), self.kernel)


class Fill:
    def __init__(self, at: At, byte: int, size: int) -> None:
        self.at, self.byte, self.size = at, byte, c_size_t(size)

    def enqueue(self, addresses: Addresses) -> None:
        check(driver().cuMemsetD8Async(self.at.pointer(addresses), self.byte, self.size, None), "filling memory")


class Copy:
    def __init__(self, to: At, source: At, size: int) -> None:
        self.to, self.source, self.size = to, source, c_size_t(size)

    def enqueue(self, addresses: Addresses) -> None:
        to, source = self.to.pointer(addresses), self.source.pointer(addresses)
        check(driver().cuMemcpyDtoDAsync_v2(to, source, self.size, None), "copying memory")


class Upload:
    def __init__(self, to: At, value: Value) -> None:
        self.to, self.value = to, Packed(value)

    def enqueue(self, addresses: Addresses) -> None:
        self.value.fill_in(addresses)
        source, size = c_void_p(self.value.start), c_size_t(self.value.size)
        check(driver().cuMemcpyHtoD_v2(self.to.pointer(addresses), source, size), "copying to the GPU")


Step = Launch | Fill | Copy | Upload


class Plan:
    """What to do at one shape. The scratch, in bytes, is allocated and set up before the first call."""

    def __init__(self, steps: list[Step], scratch: dict[str, int] | None = None, setup: Sequence[Step] = ()) -> None:
        self.steps, self.scratch, self.setup = steps, scratch or {}, setup

    @functools.cached_property
    def workspace(self) -> Addresses:
        addresses, address = {}, c_uint64()
        for name, size in self.scratch.items():
            check(driver().cuMemAlloc_v2(byref(address), c_size_t(size)), f"allocating {name}")
            addresses[name] = address.value
        for step in self.setup:
            step.enqueue(addresses)
        return addresses

    def enqueue(self, names: Sequence[str], tensors: Sequence[Any]) -> None:
        addresses = self.workspace | {name: tensor.data_ptr() for name, tensor in zip(names, tensors, strict=True)}
        for step in self.steps:
            step.enqueue(addresses)


def plan_at(plans: dict[str, Plan], shape: str) -> Plan:
    if shape not in plans:
        raise ValueError(f"this file has no plan for {shape}: export it again with --shape {shape}")
    return plans[shape]
