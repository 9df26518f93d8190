"""One module for each notebook, holding its exercises' judges, hints and solutions."""
