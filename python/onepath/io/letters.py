"""Sequences of letters: FASTA, or plain."""

import re

import numpy as np
from numpy.typing import NDArray

from onepath.mixing.chains import LONGER_THAN_A_WORD

_NUCLEOTIDES = np.frombuffer(b"ACGTU", np.uint8)


def read_letters(text: str) -> list[NDArray[np.str_]] | None:
    """One chain per FASTA record, or one for plain letters. None if the text is neither."""
    text = text.strip()
    if re.match(r"(;.*\n)*>", text):
        records = re.split(r"(?m)^>.*", re.sub(r"(?m)^;.*", "", text))[1:]
        return [_letters(record.upper()) for record in records]  # lower case only marks repeats
    words = text[:4096].split() or [""]
    spaced = max(map(len, words)) == 1 and " " in text[:2]
    # Long words that recur are labels, and a long header has short cells below it.
    long = min(map(len, words[:2])) >= LONGER_THAN_A_WORD and len(set(words)) > len(words) / 2
    if re.fullmatch(r"[A-Za-z*\s-]+|[0-9\s]+" if long else r"[A-Za-z\s]+", text) and (
        spaced or long
    ):
        return [_letters(text)]
    return None


def _letters(text: str) -> NDArray[np.str_]:
    """Gaps are missing, and so are the codes for an uncertain base among nucleotides."""
    codes = np.frombuffer("".join(text.split()).encode("ascii", "replace"), np.uint8)
    upper = codes & 0xDF
    bases, gaps = np.isin(upper, _NUCLEOTIDES), (codes == ord("-")) | (codes == ord("."))
    is_nucleic = bases.sum() > 0.9 * (~gaps & (upper != ord("N"))).sum()
    letters = np.where(bases, upper, 0) if is_nucleic else np.where(gaps, 0, codes)
    return letters.astype("<u4").view("<U1")
