"""The audit: each row's verdict with its evidence, and what the errors show as a whole."""

from labelsieve.auditing._audit import Audit, audit, audit_with
from labelsieve.auditing._summarising import Pictures
from labelsieve.auditing._summary import AuditSummary

__all__ = ["Audit", "AuditSummary", "Pictures", "audit", "audit_with"]
