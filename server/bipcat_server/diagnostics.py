"""The diagnostic log, which must never hold a client's text."""

import logging
import traceback


def log_failure(doing: str, error: BaseException) -> None:
    """The error's type and the calls that led to it. Its message is left out, as it may quote text."""
    calls = "".join(traceback.format_tb(error.__traceback__))
    logging.error("%s failed with %s\n%s", doing, type(error).__name__, calls)
