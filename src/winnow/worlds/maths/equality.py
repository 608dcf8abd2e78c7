"""Compare answers. This runs inside the sandbox, since a reply can ask for 9^9^9^9."""


def answer(gold: str, reply: str) -> dict[str, bool]:
    from math_verify import parse, verify

    wanted = parse(f"\\boxed{{{gold}}}", parsing_timeout=None)
    given = parse(reply, parsing_timeout=None)
    return {"equal": bool(verify(wanted, given, timeout_seconds=None))}


def prepare() -> None:
    answer("\\frac{1}{2}", "$\\sqrt{x}$")
