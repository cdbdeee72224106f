"""public.py LIBTENURE [--record]: compares the public C interface with public.txt.

A recorded line must never change. --record only adds the lines of what is new.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

HEADER = Path(__file__).parents[2] / "include" / "tenure.h"
RECORD = Path(__file__).with_name("public.txt")
# Tenure allocates these, so they may grow, like those that start with their size.
OURS = {
    "tn_spec",
    "tn_signature",
    "tn_metadata",
    "tn_packed_file",
    "tn_info",
    "tn_result",
    "tn_event",
    "tn_engine_info",
}


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def members(declaration, kind):
    return [member for member in declaration.get("inner", []) if member["kind"] == kind]


def facts_of(declaration):
    """Pairs of a line and the C expression, if any, whose value ends it."""
    name, kind = declaration.get("name", ""), declaration["kind"]
    for constant in members(declaration, "EnumConstantDecl"):
        if constant["name"].startswith("TN_"):
            yield f"constant {constant['name']} =", constant["name"]
    if not name.startswith("tn_"):
        return
    if kind in ("FunctionDecl", "TypedefDecl") and "(" in declaration["type"]["qualType"]:
        word = "function" if kind == "FunctionDecl" else "callback"
        yield f"{word} {name}: {declaration['type']['qualType']}", None
    fields = members(declaration, "FieldDecl")
    for field in fields:
        line = f"field {name}.{field['name']}: {field['type']['qualType']} at"
        yield line, f"offsetof({name}, {field['name']})"
    if fields and fields[0]["name"] != "size" and name not in OURS:
        yield f"size {name} =", f"sizeof({name})"


def interface():
    tree = json.loads(output_of("clang", "-fsyntax-only", "-Xclang", "-ast-dump=json", HEADER))
    facts = [fact for declaration in tree["inner"] for fact in facts_of(declaration)]
    facts += [(f"constant {name} =", name) for name in ("TN_MAX_RANK", "TN_ALL_MODELS_ID")]
    prints = [
        f'printf("{line} %llu\\n", (unsigned long long)({value}));' if value else f'puts("{line}");'
        for line, value in facts
    ]
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(folder, "facts.c"), Path(folder, "facts")
        source.write_text(
            f'#include <stdio.h>\n#include "{HEADER}"\nint main() {{{"".join(prints)}}}'
        )
        output_of("cc", source, "-o", program)
        return output_of(program).splitlines()


def main(library, record=None):
    output_of("c++", "-fsyntax-only", "-Wall", "-Wextra", "-Werror", "-pedantic", "-xc++", HEADER)
    now = interface()
    recorded = RECORD.read_text().splitlines()
    problems = [f"broken: {line}" for line in recorded if line not in now]
    if record and not problems:
        RECORD.write_text("\n".join(now) + "\n")
    else:
        problems += [f"not recorded: {line}" for line in now if line not in recorded]
    declared = {line.split()[1].rstrip(":") for line in now if line.startswith("function")}
    exported = set(output_of("nm", "-D", "--defined-only", "-j", library).split())
    problems += [f"exported or declared, not both: {name}" for name in declared ^ exported]
    print("\n".join(problems) or f"{len(now)} facts hold")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
