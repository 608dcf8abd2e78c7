"""Compare answers. This runs inside the sandbox, since a reply can ask for 9^9^9^9."""

from math_verify import parse, verify


def answer(gold: str, reply: str) -> dict[str, bool]:
    wanted = parse(f"\\boxed{{{gold}}}", parsing_timeout=None)
    given = parse(reply, parsing_timeout=None)
    return {"equal": bool(verify(wanted, given, timeout_seconds=None))}


answer("\\frac{1}{2}", "$\\sqrt{x}$")  # so that no reply's time limit pays for the parser's start
