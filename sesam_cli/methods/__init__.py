"""The stages composed into named methods, once for every caller."""
