"""Texts as their words and character n-grams, in any script, and the topics that those form.

A term is known by its checksum alone, so a saved model holds no text.
"""

from array import array
from dataclasses import dataclass
from functools import cached_property
from zlib import crc32

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from scipy.linalg import qr

GRAM = 4  # Characters. Adding those of 3 and 5 gained nothing, for three times the memory.
MOST_TERMS = 100_000
TOPIC_TERMS = 12_000  # The commonest terms, from which topics are made. Sets a model's size.
TOPICS, TOPIC_TEXTS = 200, 10_000
WORD_WORTH = 1.5  # A whole word, in n-grams. Tuned.
TOPIC_POWER = 0.5  # Of its singular value, by which a broad topic counts for more. Tuned.


def words_of(texts: pa.Array) -> pa.ListArray:
    """Runs of letters and digits. A Chinese character or a symbol, such as an emoji, is a word."""
    texts = pc.utf8_lower(pc.utf8_normalize(texts, "NFKC"))
    texts = pc.replace_substring_regex(texts, r"[\p{Han}\pS#]", r" \0 ")
    texts = pc.replace_substring_regex(texts, r"[^\pL\pM\pN\pS#]+", " ")
    return pc.ascii_split_whitespace(pc.ascii_trim_whitespace(texts))


@dataclass(frozen=True)
class Counts:
    """How often each text has each term."""

    terms: np.ndarray  # Checksums. A whole word's is odd, and an n-gram's even.
    matrix: sparse.csr_array  # (texts, terms)

    @classmethod
    def of(cls, texts: pa.Array) -> Counts:
        """Each distinct word is cut into n-grams once."""
        split = words_of(texts)
        words = split.flatten().dictionary_encode()
        sums, ends = array("I"), [0]
        for word in words.dictionary.to_pylist():
            padded = f" {word} "
            grams = (padded[start : start + GRAM] for start in range(len(padded) - GRAM + 1))
            if word:
                sums.append(crc32(word.encode()) | 1)
                sums.extend(crc32(gram.encode()) & ~1 for gram in grams)
            ends.append(len(sums))
        terms, columns = np.unique(sums, return_inverse=True)
        in_texts = _ones(words.indices.to_numpy(), split.offsets.to_numpy(), len(ends) - 1)
        matrix = in_texts @ _ones(columns, np.array(ends), len(terms))
        matrix.sort_indices()  # So that sums round alike, whatever other texts are there.
        return cls(terms, matrix)

    @cached_property
    def presence(self) -> sparse.csr_array:
        return _ones(self.matrix.indices, self.matrix.indptr, len(self.terms))

    def share_of(self, is_chosen: np.ndarray) -> np.ndarray:
        """For each text, the share of its terms that are chosen; 1 if it has none."""
        others = self.presence @ (~is_chosen).astype(np.float32)
        return 1 - others / np.diff(self.matrix.indptr).clip(1)

    def vocabulary(self) -> tuple[np.ndarray, np.ndarray]:
        """The commonest terms, in that order, and their inverse document frequencies."""
        texts_with = self.presence.sum(axis=0)
        kept = np.argsort(-texts_with, kind="stable")[:MOST_TERMS]
        rarity = 1 + np.log((1 + self.matrix.shape[0]) / (1 + texts_with[kept]))
        terms = self.terms[kept]
        return terms, (rarity * np.where(terms & 1, WORD_WORTH, 1)).astype(np.float32)

    def tf_idf(self, terms: np.ndarray, weights: np.ndarray) -> sparse.csr_array:
        """(texts, terms). Rows have length 1, or are empty."""
        _, here, there = np.intersect1d(self.terms, terms, return_indices=True)
        places = here.astype(np.int32), there.astype(np.int32)
        weighing = sparse.csr_array((weights[there], places), (len(self.terms), len(terms)))
        damped = self.presence.copy()
        damped.data += np.log(self.matrix.data)
        weighed = damped @ weighing
        lengths = np.sqrt(weighed.power(2).sum(axis=1))
        weighed.data /= np.repeat(lengths, np.diff(weighed.indptr))
        return weighed


def topic_axes(tf_idf: sparse.csr_array) -> np.ndarray:
    """Latent semantic analysis: (the commonest terms, topics).

    A randomised SVD (Halko, Martinsson & Tropp 2011). Importing scikit-learn's takes longer.
    """
    some = tf_idf[:: 1 + (tf_idf.shape[0] - 1) // TOPIC_TEXTS, :TOPIC_TERMS]
    axes = np.random.default_rng(0).standard_normal((some.shape[1], TOPICS), np.float32)
    for _ in range(3):
        axes = some.T @ qr(some @ axes, mode="economic")[0]
    squares, turns = np.linalg.eigh(axes.T @ axes)
    sizes = np.sqrt(squares.clip(1e-4))
    return (axes @ turns / sizes * (sizes / sizes.max()) ** TOPIC_POWER).astype(np.float16)


def topics_of(tf_idf: sparse.csr_array, axes: np.ndarray) -> np.ndarray:
    return unit_rows(tf_idf[:, : len(axes)] @ axes.astype(np.float32))


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    """In place. A row of zeros stays."""
    matrix /= np.sqrt(np.einsum("ij,ij->i", matrix, matrix)).clip(1e-6)[:, None]
    return matrix


def _ones(columns: np.ndarray, ends: np.ndarray, width: int) -> sparse.csr_array:
    places = np.asarray(columns, np.int32), np.asarray(ends, np.int32)
    return sparse.csr_array((np.ones(len(columns), np.float32), *places), (len(ends) - 1, width))
