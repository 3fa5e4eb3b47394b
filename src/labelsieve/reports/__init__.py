"""Pages: templates over plain results."""
