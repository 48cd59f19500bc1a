"""Turns the regular expression of the taught dialect into llama.cpp's GBNF."""

import re

PIECE = re.compile(
    r"""(?P<operator>[()|?*+]|\{\d+,\d+\})
      | (?P<set>\[(?:\\.|[^\]\\])+\])
      | \\x\{(?P<code>[0-9A-F]+)\}
      | \\(?P<escaped>[n.\[\]])
      | (?P<plain>[^\\.^${}\[\]])""",
    re.VERBOSE,
)


def from_lark(grammar: str) -> str:
    whole = re.fullmatch(r"start: /(.*)/", grammar)
    if not whole:
        raise ValueError("the grammar is not one regular expression")
    pattern, position = whole[1], 0
    # Each group becomes a rule, since llama.cpp refuses this many repeats inside one another.
    names: dict[str, str] = {}
    open_groups: list[list[str]] = [[]]
    while position < len(pattern):
        piece = PIECE.match(pattern, position)
        if not piece:
            raise ValueError(f"cannot translate {pattern[position:][:20]!r}")
        position = piece.end()
        if piece[0] == "(":
            open_groups.append(['""'])
        elif piece[0] == ")":
            body = " ".join(open_groups.pop())
            open_groups[-1].append(names.setdefault(body, f"group-{len(names)}"))
        else:
            open_groups[-1].append(piece["operator"] or piece["set"] or literal(piece))
    (root,) = open_groups
    names[" ".join(root)] = "root"
    return "".join(f"{name} ::= {body}\n" for body, name in names.items())


def literal(piece: re.Match[str]) -> str:
    if piece["code"]:
        code = int(piece["code"], 16)
    else:
        code = ord("\n" if piece["escaped"] == "n" else piece[0][-1])
    return f'"\\U{code:08X}"'
