"""Summarise a WebShop episode. It has only two tools, so their names would tell nothing."""

import re
from collections.abc import Sequence

from winnow.diagnosis.summaries.steps import join

_MOVE = re.compile(r"<action>\s*(search|click)\[([^\]]*)\]")
_ITEM = re.compile(r"b0[0-9a-z]{8}")
_DETAILS = {"description", "features", "reviews", "attributes"}
_BUTTONS = {"buy now", "back to search", "search", "next >", "< prev", *_DETAILS}


def shopping_summary(replies: Sequence[str]) -> str | None:
    """Summarise by counts of moves, as turns may be out of order. None if it is no shop."""
    moves = [move for reply in replies if (move := _MOVE.search(reply.lower()))]
    searches = sum(move[1] == "search" for move in moves)
    clicked = {move[2].strip() for move in moves if move[1] == "click"}
    items = set(filter(_ITEM.fullmatch, clicked))
    taken = {
        "search": searches > 0,
        "search again": searches > 1,
        "turn the page": "next >" in clicked,
        "stay with one item": searches == len(items) == 1,
        "compare products": len(items) > 1,
        "read details": bool(clicked & _DETAILS),
        "choose options": bool(clicked - items - _BUTTONS),
        "invalid action": len(moves) < len(replies),
        "buy": "buy now" in clicked,
        "never finish": "buy now" not in clicked,
    }
    return join(step for step in taken if taken[step]) if moves else None
