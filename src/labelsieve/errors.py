"""The one exception that bad input raises."""


class InputError(ValueError):
    """The data or a setting cannot be used. The message says why, and what to do."""
