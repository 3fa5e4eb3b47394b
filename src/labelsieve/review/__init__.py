"""An audit and its review: whom to ask about what, the answers, and the corrected table."""
