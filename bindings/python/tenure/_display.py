"""A model as a table, for notebooks."""

from html import escape

from ._records import Info, Memory, Spec, State


def _shape(spec: Spec) -> str:
    if spec.shape is None:
        return "any" if spec.kind == "tensor" else ""
    sizes = zip(spec.shape, spec.dim_names, strict=True)
    return f"[{', '.join((name or '?') if size is None else str(size) for size, name in sizes)}]"


def _row(tag: str, *cells: str) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"


def as_html(info: Info, memory: Memory, state: State) -> str:
    facts = [f"{info.engine} {info.engine_version}", *info.delegates, state]
    caption = f"{info.name}: {', '.join(facts)}, {memory.total.now / 2**20:.1f} MiB"
    signed = any(info.signatures)
    rows = [_row("th", *["signature"] * signed, "", "name", "type", "shape")]
    for key, signature in info.signatures.items():
        for role, specs in (("input", signature.inputs), ("output", signature.outputs)):
            rows += (
                _row("td", *[key] * signed, role, spec.name, spec.type, _shape(spec))
                for spec in specs
            )
    return f"<table><caption>{escape(caption)}</caption>{''.join(rows)}</table>"
