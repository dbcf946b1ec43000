"""From a source and a typed prefix to a suggestion."""
