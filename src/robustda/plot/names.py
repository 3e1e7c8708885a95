"""Users' names, made to fit a plot or a heading without becoming alike."""

import itertools
import string
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from os.path import commonprefix

# Narrower than this, a shortened name says nothing.
_NARROWEST = 8
_WIDEST_TAG = 3


def printed_width(text: str) -> float:
    """In average Latin letters. Capitals are wider, and Chinese or Japanese characters wider still.

    >>> printed_width("Japan"), printed_width("日本")
    (5.4, 4.0)
    """
    return round(sum(map(_letter_width, text), 0.0), 1)


@cache
def _letter_width(letter: str) -> float:
    if unicodedata.combining(letter):
        return 0
    if unicodedata.east_asian_width(letter) in "WF" or letter in "…—@%MW":
        return 2
    return 1.4 if letter.isupper() or letter in "mw" else 1 if letter.isascii() else 1.2


def shorten(text: object, width: float = 24) -> str:
    """A user's text on one line, with its middle left out if it is long."""
    line = _one_line(text)
    if printed_width(line) <= width:
        return line
    tail = _start(line[::-1], width / 3)[::-1]
    return f"{_start(line, width - printed_width('…' + tail))}…{tail}"


def distinct(names: Iterable[object], width: float = 24) -> list[str]:
    """Shorten names, keeping the parts that tell them apart.

    >>> distinct([f"Samples of soil from the {side} side, taken in the spring of 2020"
    ...           for side in ("north", "south")])
    ['Sampl…north side, ta…', 'Sampl…south side, ta…']
    """
    texts = list(map(str, names))
    different = list(dict.fromkeys(texts))
    short = _keep_differences(list(map(_one_line, different)), width)
    counts = Counter(short)
    for i, name in enumerate(short):
        if counts[name] > 1:
            short[i] = f"{shorten(name, width - 5)} ({i + 1})"
    shortened = dict(zip(different, short, strict=True))
    return [shortened[text] for text in texts]


def tags(names: Sequence[object]) -> list[str]:
    """Marks for where no name fits: A, B, … Z, AA, …, unless the names are as short themselves."""
    lines = distinct(names)
    if all(printed_width(line) <= _WIDEST_TAG for line in lines):
        return lines
    words = (itertools.product(string.ascii_uppercase, repeat=n) for n in itertools.count(1))
    return list(map("".join, itertools.islice(itertools.chain.from_iterable(words), len(lines))))


def _keep_differences(lines: list[str], width: float) -> list[str]:
    """Names that shorten alike keep their first letters, and then the place where they part."""
    short, alike = [shorten(line, width) for line in lines], defaultdict(list)
    for i, name in enumerate(short):
        alike[name].append(i)
    for members in alike.values():
        group = [lines[i] for i in members]
        head = _start(group[0], width / 4) + "…"
        room = width - printed_width(head + "…")
        if len(set(group)) == 1 or room < _NARROWEST:
            continue
        shared = commonprefix(group)  # noqa: RUF071 (these are not paths)
        # The word in which they part is shown from its beginning, if that is near.
        word = _start(shared[::-1], room / 3).partition(" ")[0]
        rests = [line[len(shared) - len(word) :] for line in group]
        middles = [_start(rest, room) for rest in rests]
        if len(set(middles)) < len(set(rests)):
            middles = _keep_differences(rests, room)
        for i, rest, middle in zip(members, rests, middles, strict=True):
            short[i] = head + middle + ("" if rest.endswith(middle[-2:]) else "…")
    return short


def _one_line(text: object) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in str(text))


def _start(line: str, width: float) -> str:
    """As much of the beginning as fits."""
    widths = itertools.accumulate(map(_letter_width, line))
    return line[: sum(1 for _ in itertools.takewhile(lambda used: used <= width, widths))]
