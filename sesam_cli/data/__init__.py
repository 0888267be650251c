"""The paper's datasets, and users' own tables, as matrices of features."""
