"""The committee's members, and the forms of a table that they take."""
