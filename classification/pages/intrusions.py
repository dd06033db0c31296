"""Recognises a defaced page, and a false check that has the visitor run a command."""

import re
from collections.abc import Iterator
from itertools import pairwise

from classification.pages.concepts import Concepts, Span, quoted
from classification.pages.mentions import Mentions
from classification.pages.outline import Outline, host_of
from classification.pages.words import Words, split
from classification.signals import Clue

_FEW_WORDS, _SHORT = 300, 1500  # bytes of text
_FEW_LINKS = 8
_MAX_LINE, _MAX_NAME_WORDS = 120, 5
_MAX_LINES = 3000
_HANDLE = re.compile(r"[a-z]\d+[a-z]|\w_\w|\bmr\.\w|team\b|crew\b|cyber|hacker|anon|ghost|\bx[a-z]+x\b|sec\b")
_STEPS_REACH = 250  # characters
_MAX_CODE = 200_000
_WRITES_CLIPBOARD = re.compile(r"""clipboard\.write|execCommand\(\s*["'`]copy|clipboardData\.setData""")
_COMMAND = re.compile(
    r"\bmshta(?:\.exe)?\s|powershell(?:\.exe)?\s+[-/](?:w|e|nop|c)|\|\s*iex\b|\biex\s*\(|msiexec\s+/|base64 -d\s*\|",
    re.I,
)


def _signature(line: str, has_boast: bool) -> str:
    """Gives what a line says after "hacked by", or the line itself if it names nobody. Empty if it is no signature."""
    concepts = Concepts("spam", Words(line))
    if not concepts.has("signature") or re.search('[?"“„«]', line):
        return ""
    start, end = concepts.spans("signature")[0]
    before, after = concepts.text[:start], concepts.text[end:]
    is_turkish = concepts.text[start:end].startswith("taraf")  # in which the name comes first
    is_led_in = len(split(before)) == len(Concepts("spam", Words(before)).spans("lead_in"))
    if not (is_led_in or is_turkish) or len(split(after)) > _MAX_NAME_WORDS:
        return ""
    if concepts.has("everyday_signature") and not has_boast and not re.search(r"[a-z]\d+[a-z]", after):
        return ""
    return (before if is_turkish else after).strip() or line


def _links_inward(outline: Outline) -> bool:
    """Does it link to other pages of its own site? A defacer's page does not."""
    paths = (link.partition("#")[0].strip("/") for link in outline.links if not host_of(link))
    return any(path and ":" not in path for path in paths)


def defacement_clues(outline: Outline, concepts: Concepts) -> Iterator[Clue]:
    if not concepts.has("signature"):
        return
    heads = [*outline.title_parts, *outline.headings]
    is_bare = outline.text_size <= _SHORT and len(outline.links) <= _FEW_LINKS
    boasts = concepts.terms("boast")
    # Elsewhere in a whole site's text, such a line is a caption or a comment.
    lines = heads + (outline.pieces[:_MAX_LINES] if is_bare or len(boasts) >= 2 else [])
    if is_bare:  # the name may have a line of its own
        lines += map(" ".join, pairwise(outline.pieces[:10]))
    signed = ((line, name) for line in lines if len(line) <= _MAX_LINE and (name := _signature(line, bool(boasts))))
    line, name = next(signed, ("", ""))
    if not line or Mentions(outline).is_about_abuse:
        return
    yield Clue(0.55, f"It is signed as defacers sign: {quoted(line)}.")
    # An account of a break-in has a title of its own.
    has_few_words = outline.text_size < _FEW_WORDS
    is_taken_over = is_bare and (has_few_words or line in outline.title or outline.text.startswith(line))
    if is_taken_over and (name != line or has_few_words) and not _links_inward(outline):
        yield Clue(0.4, "The page holds little else.")
    if boasts:
        yield Clue(0.2 if len(boasts) == 1 and not is_bare else 0.45, f"It boasts or greets: {quoted(boasts[0])}.")
    if name != line and _HANDLE.search(name) and (is_taken_over or re.search(r"[\d_]", name)):
        yield Clue(0.35, f"The name is like a defacer's: {quoted(name)}.")


def _steps(concepts: Concepts, pretext: str) -> Iterator[Span]:
    """Finds the steps to open a command box and paste into it, beside a pretext."""
    boxes = [*concepts.spans("run_box")]
    if concepts.has("letter_r"):
        boxes += concepts.together("letter_r windows_key", 25)
        boxes += (span for span in concepts.spans("letter_r") if "+" in concepts.text[span.start - 2 : span.start])
    for box in boxes:
        paste = concepts.near(box, "paste", _STEPS_REACH)
        if paste and concepts.near(box, pretext, _STEPS_REACH):
            yield Span(min(box.start, paste.start), max(box.end, paste.end))


def _check_steps(concepts: Concepts) -> Iterator[Span]:
    yield from _steps(concepts, "human")
    yield from _steps(concepts, "verification")


def _is_test_for_humans(outline: Outline, concepts: Concepts, steps: Span) -> bool:
    """Instructions for a program can speak of verifying too, but not of robots, unless a form's captcha follows."""
    end = steps.end if outline.visible_fields else steps.end + _STEPS_REACH
    is_led_in = any(steps.start - 2 * _STEPS_REACH <= span.start <= end for span in concepts.spans("human"))
    return is_led_in or Concepts("spam", outline.title_words).has("human")


def false_check_clues(outline: Outline, concepts: Concepts) -> Iterator[Clue]:
    copies = _WRITES_CLIPBOARD.search(outline.code) is not None
    if not copies and not concepts.has("paste"):
        return
    mentions = Mentions(outline)
    is_own = copies or not mentions.is_about_abuse
    steps = mentions.first_own(_check_steps(concepts), _STEPS_REACH) if is_own else None
    if not steps and copies:  # the script may hold the steps until the visitor has ticked the box
        concepts = Concepts("spam", Words(outline.code[:_MAX_CODE]))
        steps = next(_check_steps(concepts), None)
    command = _COMMAND.search(outline.code) if copies else None
    if command and command[0] in outline.whole_text:  # an installer's page shows what its button copies
        command = None
    if steps:
        weight = 0.75 if _is_test_for_humans(outline, concepts, steps) else 0.5
        yield Clue(weight, f"As a check, it has the visitor paste a command: {concepts.quote(steps)}.")
    elif command and (steps := mentions.first_own(_steps(concepts, "false_fault"))):
        yield Clue(0.4, f"As a repair, it has the visitor paste a command: {concepts.quote(steps)}.")
    if steps and copies:
        yield Clue(0.3, "A script writes to the clipboard.")
    if steps and command:
        yield Clue(0.5, f"A script holds a command: {quoted(outline.code[command.start() : command.end() + 60])}.")
