"""Finds filler that a program wrote: the same few lines or links, hundreds of times over."""

from collections import Counter

_WITHOUT_DIGITS = str.maketrans("", "", "0123456789")
_OFTEN = 25
_LONG_PIECE = 1500  # characters


def _is_monotonous(text: str) -> bool:
    words = text.split()
    return len(set(words)) * 10 < len(words) or len(words) * 100 < len(text)


def without_filler(texts: list[str]) -> list[str]:
    """Leaves out those that differ from many others only in their numbers, and long ones that repeat themselves."""
    shapes = [text.translate(_WITHOUT_DIGITS) for text in texts]
    counts = Counter(shapes)
    return [
        text
        for text, shape in zip(texts, shapes, strict=True)
        if counts[shape] < _OFTEN and not (len(shape) > _LONG_PIECE and _is_monotonous(shape))
    ]


def is_mostly_filler(texts: list[str]) -> bool:
    size = len("".join(texts))
    if size < _LONG_PIECE:
        return False
    # Few of an ordinary page's lines are alike, which a sample shows at little cost.
    sample = texts[:: len(texts) // 16 or 1]
    is_varied = len({text[:40].translate(_WITHOUT_DIGITS) for text in sample}) * 3 > len(sample) * 2
    if is_varied and max(map(len, texts)) <= _LONG_PIECE:
        return False
    return len("".join(without_filler(texts))) * 2 < size
