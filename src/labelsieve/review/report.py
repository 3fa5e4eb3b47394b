"""An audit's report. It lies beside the review, which writes it again as answers come in."""

from typing import TYPE_CHECKING, Any

from labelsieve.review.rendering import CLASSES_SHOWN, most_mixed_up

if TYPE_CHECKING:  # a stream's report need not load the detector
    from labelsieve.review.summary import AuditSummary, ClassErrors


def audit_page(summary: "AuditSummary") -> tuple[str, dict[str, Any]]:
    """Its template, and what that needs besides the summary."""

    def errors(found: "ClassErrors") -> float:
        return found.flagged if found.rate is None else found.rate.estimate * found.rows

    assessed = {k for k, found in enumerate(summary.per_class) if found.errors is not None}
    rated = [found for k, found in enumerate(summary.per_class) if found.rate or k in assessed]
    return "audit.html", {
        "shown": [k for k in most_mixed_up(summary.joint) if k in assessed],
        "worst": sorted(rated, key=errors, reverse=True)[:CLASSES_SHOWN],
        "rated": len(rated),
    }
