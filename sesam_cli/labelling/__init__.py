"""A user's partly labelled table: predictions, their quality, advice and a saved model."""
