"""Rules for a reader: explained, compared between revisions, and laid out as pages."""
