"""`train` and `predict`: a model from a file or an audit, and its predictions for a file."""
