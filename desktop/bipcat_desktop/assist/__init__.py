"""What helps a translator besides the model: translation memory, glossary, checks and word counts."""

from bipcat_desktop.assist.checks import Checker, Consistency, Finding, Kind
from bipcat_desktop.assist.counts import Band, Count, count_words
from bipcat_desktop.assist.glossary import Glossary, TermHit
from bipcat_desktop.assist.memory import Change, Edit, Entry, Hit, Match, Side, TranslationMemory
from bipcat_desktop.assist.resources import Resources
from bipcat_desktop.assist.spelling import Speller, dictionary_folder

__all__ = [
    "Band",
    "Change",
    "Checker",
    "Consistency",
    "Count",
    "Edit",
    "Entry",
    "Finding",
    "Glossary",
    "Hit",
    "Kind",
    "Match",
    "Resources",
    "Side",
    "Speller",
    "TermHit",
    "TranslationMemory",
    "count_words",
    "dictionary_folder",
]
