"""The numbers of the committee for text. "Tuned" and "cost" are meant as in auto/constants.py."""

from typing import NamedTuple


class SelfTraining(NamedTuple):
    sharpness: float  # From cosines to log-odds.
    whitening: float  # 0 is k-means, and 1 is LDA with no shrinkage.
    label_share: float  # What the labels count for in a class's mean, beside all guesses' 1.


# The prior's mean weight for each classifier. Tuned.
PRIOR = {
    "smooth_kernel": 0.35,
    "term_ridge": 0.3,
    "plain_kernel": 0.3,
    "plain_lda": 0.45,
    "smooth_lda": 0.45,
    "bayes": 0.8,
}
# Two words are as likely to matter as another column, within these bounds. By eye.
TERMS_PER_COLUMN, COLUMNS = 10, (0.3, 3)

NEIGHBOURS = 15  # Tuned.
STEPS, REACH = 6, 0.85  # Of the walk that smooths the vectors, and its chance of going on. Tuned.
KERNEL_SHARPNESS, KERNEL_RIDGE, TERM_RIDGE = 2, 0.1, 0.3  # Tuned.

TERM_SHARE = 0.4  # In the first guesses, beside the kernel's 1. Tuned.
ROUNDS = 9  # Tuned.
SIZE_PULL = 0.5  # 1 would force the guesses to the labels' shares. Tuned.
PLAIN, SMOOTH = SelfTraining(30, 0.5, 0.05), SelfTraining(25, 0.3, 0.15)  # Tuned.
BAYES_ROUNDS, BAYES_LABEL_WORTH = 4, 3  # The latter in guessed labels. Tuned.
BAYES_FLOOR = 0.4  # Of a term's overall rate, added to its rate in each class. Tuned.

POOL, LABELS, KERNEL_LABELS = 6000, 20_000, 2000  # More nodes or labels are thinned. Cost.
SEARCH_AXES, POINT_AXES = 160, 50  # Cost.
