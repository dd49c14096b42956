"""translate.py IN.ptx OUT.c: turns the kernels' PTX into C, so that nvcc's output runs on the host.

A register becomes a 64-bit variable, an instruction a statement, and a kernel a function that does
the work of one thread. machine.h has the helpers that the statements use. Only the instructions
that the kernels need are known, and any other stops the translation.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

OPERATORS = {
    "add": "+", "sub": "-", "mul": "*", "div": "/", "rem": "%", "and": "&", "or": "|", "xor": "^",
}  # fmt: skip
COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
ROUNDINGS = {"rmi": "floor", "rpi": "ceil", "rzi": "trunc", "rni": "rint"}

# By the start of the instruction's name. {0} and so on are the operands, and {bits} their width.
FORMULAS = {
    "abs.f": "fabs({0})",
    "clz.b64": "{0} ? __builtin_clzll({0}) : 64",
    "copysign.f": "copysign({1}, {0})",
    "ex2.approx": "exp2f({0})",
    "fma.rn.f64": "fma({0}, {1}, {2})",
    "max.f": "fmax({0}, {1})",
    "max.": "{0} > {1} ? {0} : {1}",
    "min.f": "fmin({0}, {1})",
    "min.": "{0} < {1} ? {0} : {1}",
    "mad.lo.s": "{0} * {1} + {2}",
    "mul.hi.u32": "(u64){0} * {1} >> 32",
    "neg.": "-{0}",
    "not.": "~{0}",
    "rcp.approx.ftz.f64": "rough(1 / rough({0}))",
    "rcp.rn": "1 / {0}",
    "rsqrt.approx.ftz.f64": "rough(1 / sqrt(rough({0})))",
    "shf.l.wrap.b32": "((u64){1} << 32 | {0}) << ({2} & 31) >> 32",
    "shl.": "(u32){1} < {bits} ? {0} << (u32){1} : 0",
    "shr.s": "{0} >> ((u32){1} < {bits} ? (u32){1} : {bits} - 1)",
    "shr.": "(u32){1} < {bits} ? {0} >> (u32){1} : 0",
    "sqrt.rn": "sqrt({0})",
}


# ---- Operands ----


def identifier(name: str) -> str:
    return name.replace("%", "r_").replace(".", "_").replace("$", "")


def bits(operand: str) -> str:
    """The operand as 64 bits."""
    if re.match("0[dfx]", operand):
        return f"0x{operand[2:].rstrip('U')}ull"
    if re.fullmatch(r"-?\d+", operand):
        return f"{int(operand) % 2**64}ull"
    return f"(u64){identifier(operand)}"


def read(operand: str, kind: str) -> str:
    """The operand as a number of one of PTX's types, such as s32."""
    return f"as_{kind}({bits(operand)})"


def write(register: str, kind: str, number: str) -> str:
    return f"{identifier(register)} = from_{kind}({number});"


def address(operand: str) -> str:
    base, _, offset = operand.strip("[]").partition("+")
    return f"{bits(base)} + ({offset or 0})"


def lanes(operand: str) -> list[str]:
    """The registers of a vector such as {%r1, %r2}, or the one register."""
    return [lane.strip() for lane in operand.strip("{}").split(",")]


# ---- Instructions ----


@dataclass
class Instruction:
    name: str  # such as add.rn.f64
    operands: list[str]

    @property
    def parts(self) -> list[str]:
        return self.name.split(".")

    @property
    def kind(self) -> str:
        return self.parts[-1]

    @property
    def width(self) -> int:
        return 1 if self.kind == "pred" else int(self.kind[1:])

    def sources(self) -> list[str]:
        return [read(operand, self.kind) for operand in self.operands[1:]]


def load(i: Instruction) -> str:
    targets, size = lanes(i.operands[0]), i.width // 8
    reads = (
        write(target, i.kind, f"as_{i.kind}(load(at + {index * size}, {size}))")
        for index, target in enumerate(targets)
    )
    at = f"aligned({address(i.operands[1])}, {size * len(targets)})"
    return f"{{ u64 at = {at}; {' '.join(reads)} }}"


def store(i: Instruction) -> str:
    sources, size = lanes(i.operands[1]), i.width // 8
    at = f"aligned({address(i.operands[0])}, {size * len(sources)})"
    return " ".join(
        f"store({at} + {index * size}, {size}, {bits(source)});"
        for index, source in enumerate(sources)
    )


def move(i: Instruction) -> str:
    """Also splits a register into its two halves, or joins them."""
    targets, sources = map(lanes, i.operands)
    half = i.width // 2
    whole = bits(sources[0])
    if len(sources) == 2:
        whole = f"as_u{half}({whole}) | {bits(sources[1])} << {half}"
    if len(targets) == 2:
        return write(targets[0], f"u{half}", whole) + write(
            targets[1], f"u{half}", f"{whole} >> {half}"
        )
    return f"{identifier(targets[0])} = {whole};"


def select(i: Instruction) -> str:
    target, yes, no, condition = i.operands
    return f"{identifier(target)} = {read(condition, 'pred')} ? {bits(yes)} : {bits(no)};"


def compare(i: Instruction) -> str:
    """A comparison of floats is false for NaN, unless its name ends in u."""
    _, relation, kind = i.parts
    x, y = i.sources()
    unordered = f"isunordered({x}, {y})" if kind.startswith("f") else "0"
    if relation == "nan":
        return write(i.operands[0], "pred", unordered)
    holds = f"{x} {COMPARISONS[relation.removesuffix('u')]} {y}"
    return write(i.operands[0], "pred", f"{unordered} ? {int(len(relation) == 3)} : {holds}")


def convert(i: Instruction) -> str:
    [number], to = i.sources(), i.parts[-2]
    if i.parts[1] in ROUNDINGS:
        number = f"{ROUNDINGS[i.parts[1]]}({number})"
    if i.kind.startswith("f") and not to.startswith("f"):
        number = f"saturated_{to}({number})"
    return write(i.operands[0], to, number)


def with_carry(i: Instruction) -> str:
    """A step of longer arithmetic. A name that ends in c takes the carry, and cc sets it."""
    x, y, *rest = (f"(u64){source}" for source in i.sources())
    operation, carry = i.parts[0][:3], "carry" if len(i.parts[0]) == 4 else "0"
    if operation == "mad":
        total = f"(u64)(u32)({x} * {y} >> {32 * ('hi' in i.parts)}) + {rest[0]} + {carry}"
    else:
        total = f"{x} {OPERATORS[operation]} {y} {OPERATORS[operation]} {carry}"
    sets = "carry = total >> 32 & 1;" if "cc" in i.parts else ""
    return f"{{ u64 total = {total}; {write(i.operands[0], 'u32', 'total')} {sets} }}"


def compute(i: Instruction) -> str:
    target, sources = i.operands[0], i.sources()
    if "cc" in i.parts or i.parts[0] in ("addc", "subc", "madc"):
        return with_carry(i)
    if i.name.startswith("mul.wide"):
        wide = f"{i.kind[0]}{2 * i.width}"
        return write(target, wide, f"({wide}){sources[0]} * {sources[1]}")
    for start, formula in FORMULAS.items():
        if i.name.startswith(start):
            return write(target, i.kind, formula.format(*sources, bits=i.width))
    if i.parts[0] in OPERATORS and set(i.parts[1:-1]) <= {"rn", "lo"}:
        return write(target, i.kind, f" {OPERATORS[i.parts[0]]} ".join(sources))
    raise NotImplementedError(i.name)


def call(i: Instruction) -> str:
    result, function, *arguments = (operand.strip("() ") for operand in i.operands)
    return f"{function}({', '.join([result, *arguments])});"


TRANSLATIONS = {
    "ld": load,
    "st": store,
    "mov": move,
    "cvta": move,
    "selp": select,
    "setp": compare,
    "cvt": convert,
    "call": call,
    "bra": lambda i: f"goto {identifier(i.operands[0])};",
    "ret": lambda _: "return;",
}


def instruction(text: str) -> str:
    if guarded := re.fullmatch(r"@(!?)(\S+) (.*)", text):
        negation, condition, rest = guarded.groups()
        return f"if ({negation}{read(condition, 'pred')}) {{ {instruction(rest)} }}"
    name, _, rest = text.partition(" ")
    operands = [operand.strip() for operand in re.findall(r" *\{.*?\}|[^,]+", rest)]
    return TRANSLATIONS.get(name.partition(".")[0], compute)(Instruction(name, operands))


# ---- Functions ----


def registers(declaration: str) -> Iterator[str]:
    """%r<3> declares %r0, %r1 and %r2."""
    for name, count in re.findall(r"([%\w]+)(?:<(\d+)>)?", declaration.split(maxsplit=2)[2]):
        numbers = map(str, range(int(count))) if count else [""]
        yield from (identifier(name) + number for number in numbers)


def statement(text: str) -> str:
    if text in ("{", "}"):
        return text
    if text.endswith(":"):
        return f"{identifier(text)};"
    text = " ".join(text.removesuffix(";").split())
    if text.startswith(".reg"):
        return f"u64 {', '.join(registers(text))};"
    if memory := re.fullmatch(r"\.(?:local|param) .* (\w+)(?:\[(\d+)\])?", text):
        return f"_Alignas(16) u8 {memory[1]}[{memory[2] or 8}];"
    return "" if text.startswith(".pragma") else instruction(text)


def signature(head: str) -> str:
    """Parameters and results are passed as the addresses of their bytes."""
    parameters = [f"u8 *{name}" for name in re.findall(r"func_retval0|\w+_param_\d+", head)]
    if kernel := re.search(r"\.entry \w*?run_([a-z]+)", head):
        return f"void ptx_{kernel[1]}({parameters[0]}, u64 r_tid_x, u64 r_ctaid_x, u64 r_nctaid_x)"
    name = re.findall(r"(\w+)\s*\(", head)[-1]
    return f"static void {name}({', '.join(parameters)})"


def translate(ptx: str) -> Iterator[str]:
    ptx = re.sub("//.*", "", ptx)
    yield '#include "tests/backend_cuda/ptx/machine.h"'
    for alignment, table in re.findall(r"^\.global \.align (\d+) \.b8 (.*)", ptx, re.M):
        yield f"static const _Alignas({alignment}) u8 {table}"
    for function in re.split(r"^(?=\.entry|\.func)", ptx, flags=re.M)[1:]:
        head, end, body = re.split(r"(;|\{)", function, maxsplit=1)
        yield signature(head) + end
        if end == "{":
            yield "u64 carry = 0;"
            yield from map(statement, re.findall(r"[{}]|\$\w+:|[^\s{}][^;]*;", body))


if __name__ == "__main__":
    source, target = map(Path, sys.argv[1:])
    target.write_text("\n".join(translate(source.read_text())) + "\n")
