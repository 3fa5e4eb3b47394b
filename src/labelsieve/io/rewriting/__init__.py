"""A copy of a user's file with some labels changed or rows dropped, and all else as it was."""

from labelsieve.io.rewriting._edits import BLANK, DROP, donors_of
from labelsieve.io.rewriting._file import LabelledFile
from labelsieve.io.rewriting._folders import write_edited_folder

__all__ = ["BLANK", "DROP", "LabelledFile", "donors_of", "write_edited_folder"]
