"""Frozen networks and their tokenisers, and the catalogue that they come from."""
