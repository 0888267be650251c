"""Statistics, tables, figures and HTML. It reads stored results and never trains."""
