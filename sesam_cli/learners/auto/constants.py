"""Every tuned number of `auto`, with where it came from.

"Tuned" means searched for the best mean F-measure on the development tables of docs/benchmarks.md.
"Cost" marks a limit that keeps large tables quick, and that those tables seldom reach.
"""

VERSION = 3  # Raise it whenever an answer changes, so that stored trials are not mixed with new.

# Views of the table.
NEIGHBOURS = 10  # For averaging features. The usual choice for Laplace learning.
CLOSE_NEIGHBOURS = 5  # For spreading labels, where one false edge does more harm. Tuned.
FEW_VALUES = 7  # A column with no more values than this is treated as a category. Tuned.
FLAG_WEIGHT = 0.3  # Of a gap's flag, in distances. Tuned, with 8% of cells blanked at random.
COMPONENTS = 100  # Cost.
TREE_COMPONENTS = 5  # Tuned.
POINT_AXES = 30  # Of the points in which rows are compared. Cost.
POINT_ODDNESS = 0.5  # Of their spread. Tuned for the F-measure after 20 and 40 suggested rows.

# The prior's mean weight for each classifier. Tuned.
PRIOR = {
    "trees": 0.15,
    "graph_trees": 0.27,
    "laplace_learning": 0.4,
    "kernel_ridge": 0.15,
    "ridge": 0.15,
    "lda": 0.35,
    "student_t": 0.35,
}
CLARITY_GAIN = 2.5  # How far clear clusters shift the prior toward Laplace learning. Tuned.
PRIOR_SHAPE = 0.35  # Of the weights' gamma prior; below 1, a few classifiers dominate. Tuned.
SAY_SHAPE = 3  # Of the Dirichlet prior on the committees' say, over all of them. Tuned.
DRAWS = 1000  # Of weights from that prior, for each of up to three committees. Cost.

# Which committees count. See gates.py.
AGREEMENT = 3.5  # Standard errors. Useless columns stayed below 3, and useful ones were over 8.
COLUMN_POWER = 3  # A side's prior odds are its number of columns to this power. Tuned.
ALL_ADMITTED = 0.3  # Of the lesser sides' odds: unrelated columns may each decide a part. By eye.
COMPARED_ROWS = 2000  # Cost.

# The first round of classifiers.
SHARE_TRIED, GRAPH_SHARE_TRIED = 0.5, 0.3  # Of the columns, at each split of a tree. Tuned.
VOTE_FLOOR, WALK_FLOOR = 0.03, 0.01  # Added before the log, so that no class is ruled out. Tuned.
WALK_LEAK = 0.001  # A step. Keeps the system solvable where no label can be reached.
MASS_POWER = 0.8  # 1 is class mass normalisation (Zhu, Ghahramani & Lafferty 2003). Tuned.
RIDGE = 0.1  # The penalty of both ridge regressions. Tuned.
WHITENING_FLOOR = 0.01  # Of the mean variance, so that empty components stay small. Tuned.
INTERCEPT = 0.55  # The constant feature, beside features of total variance 1. Tuned.
FOREST, QUICK_FOREST = (150_000, 50), (5000, 20)  # Trees times labels, and least trees. Cost.
TREE_LABELS, KERNEL_LABELS = 50_000, 2000  # More labels than these are thinned. Cost.

# The second round, which also learns from the first one's guesses.
LDA_GUESSES, LDA_GUESSES_PER_CLASS = 400, 30  # In all, and at least. Tuned.
LDA_SHRINKAGE = 0.5  # Tuned.
T_AXES, T_ROWS = 30, 4000  # Cost.
T_TAILS = 8  # Degrees of freedom. Tuned.
T_PRIOR_ROWS, T_SHRINKAGE, T_FLOOR = 5, 0.1, 0.02  # Tuned.
LABEL_WORTH = 3  # A given label, in guessed ones. Tuned.

# Looking up.
LOOKUP_FLOOR = 0.02  # In labels: what a class counts for where a node has none of it. By eye.
TWIN_GAINS = 0, 3, 30, 500  # Each twin adds so many times its class's odds. By eye.
TWIN_PRIOR = 0.1, 0.2, 0.7  # Of the gains above 0. By eye.

# From scores to probabilities.
OVERLAP, OVERLAP_SPREAD = 0.25, 0.4  # See `overlap_factors`. Tuned for log loss.
SIZE_DAMPING, SIZE_ROUNDS, SIZE_EVIDENCE = 0.85, 7, 0.15  # See `size_offsets`. Tuned.
TRUST_LABELS, DOUBT = 10, 0.35  # See `as_probabilities`. Tuned for log loss, and by eye.

POOL = 2000  # Unlabelled nodes scored in each fold, for self-training and the scores' scale. Cost.
