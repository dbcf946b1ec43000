"""Counterfactual learning from the whole log (Lawrence, Sokolov and Riezler, EMNLP 2017)."""
