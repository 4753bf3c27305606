"""Graph to source: one folder for each language that vjpgen prints."""
