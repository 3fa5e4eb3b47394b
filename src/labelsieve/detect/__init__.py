"""The posterior of a table: which class each row truly is, by its features, label and votes."""
