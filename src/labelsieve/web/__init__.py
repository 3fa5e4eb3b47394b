"""Pages: templates over plain results."""

from labelsieve.web._report import write_report

__all__ = ["write_report"]
