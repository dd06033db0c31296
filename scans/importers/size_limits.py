"""Refuses files that are too large, and archives that unpack to far more than a real list would."""

from collections.abc import Callable, Iterator

from scans.importers.rows import Unreadable

MAX_RATIO = 200  # zone files shrink about fivefold, and no real list a hundredfold
_MAX_LINES_PER_BYTE = 10  # packed; even a list of numbered names takes about a byte a line
_STRETCH = 8 * 2**20  # unpacked bytes, over which those two limits are judged


def vetted(blocks: Iterator[bytes], packed_position: Callable[[], int]) -> Iterator[bytes]:
    """Holds back each stretch of an archive until it is known to be no bomb, since parsing is the slow part."""
    held: list[bytes] = []
    size = 0
    start = packed_position()
    try:
        for data in blocks:
            held.append(data)
            size += len(data)
            if size > _STRETCH:
                packed_size = packed_position() - start
                check_ratio(size, packed_size)
                if sum(each.count(b"\n") for each in held) > _MAX_LINES_PER_BYTE * packed_size:
                    raise Unreadable(f"It unpacks to over {_MAX_LINES_PER_BYTE} lines a byte, which is the limit.")
                yield from held
                held = []
                size = 0
                start += packed_size
    except EOFError:
        yield from held
        raise
    yield from held


def check_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise Unreadable(f"It is larger than the limit of {max_bytes / 2**20:,.0f} MiB.")


def check_ratio(unpacked_size: int, packed_size: int) -> None:
    if unpacked_size > max(_STRETCH, MAX_RATIO * packed_size):
        raise Unreadable(f"It unpacks to over {MAX_RATIO} times its size, which is the limit.")
