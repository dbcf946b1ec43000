"""The question asked once for each job: which client is it for, and between which languages?"""

import re
from contextlib import suppress
from dataclasses import replace
from functools import cache

from PySide6.QtCore import QLocale, Signal
from PySide6.QtGui import QFocusEvent
from PySide6.QtWidgets import QComboBox, QDialog, QFormLayout, QWidget

import bipcat
from bipcat import InvalidInput, ModelInfo, ProfileInfo
from bipcat.languages import match, normalise
from bipcat_desktop.assist.stored import profile_key
from bipcat_desktop.editor.view.controls import button, column, label, row
from bipcat_desktop.editor.work.link import Client
from bipcat_desktop.editor.work.worker import Worker


@cache
def _languages() -> dict[str, str]:
    """Codes by name."""
    codes = {QLocale.languageToString(each): QLocale.languageToCode(each) for each in QLocale.Language}
    return {name: code for name, code in sorted(codes.items()) if len(code) == 2}


def describe_model(model: ModelInfo) -> str:
    size = f"{model.download_bytes / 1e6:,.0f} MB to download" if model.download_bytes else "on this computer"
    return f"{model.name} · licence {model.licence or 'not stated'} · {size}"


class _Box(QComboBox):
    """It completes nothing: that would turn a new client into an old one, and `es` into Esperanto."""

    def __init__(self, name: str) -> None:
        super().__init__(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        self.setAccessibleName(name)
        self.setCompleter(None)  # type: ignore[arg-type]


class _LanguageBox(_Box):
    """Takes a code such as pt-BR, or the start of a language's name."""

    def __init__(self, name: str, tag: str | None, *, fixed: bool) -> None:
        super().__init__(name)
        self.addItems([f"{language} ({code})" for language, code in _languages().items()])
        self.show_tag(tag)
        self.setEnabled(not fixed)

    def show_tag(self, tag: str | None) -> None:
        name = next((name for name, code in _languages().items() if tag and match(code, tag)), None)
        self.setEditText(f"{name} ({tag})" if name else tag or "")

    @property
    def tag(self) -> str | None:
        text = self.currentText().strip().casefold()
        named = [
            code for name, code in _languages().items() if len(text) > 2 and name.casefold().startswith(text)
        ]
        for candidate in (*re.findall(r"\((\S+)\)$", text), *named[:1], text):
            with suppress(InvalidInput):
                return normalise(candidate)
        return None

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self.show_tag(self.tag)
        super().focusOutEvent(event)


class ClientDialog(QDialog):
    """No client is chosen beforehand, since a slip of Enter would teach one client's text to another's model."""

    chosen = Signal(object)

    def __init__(self, parent: QWidget, job_name: str, client: Client, fixed: tuple[bool, bool]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Whose job is this?")
        self._client = client
        self._profiles: dict[str, ProfileInfo] = {}
        self.name = _Box("Client")
        self.name.setEditText(client.profile or "")
        self.source = _LanguageBox("Source language", client.source_language, fixed=fixed[0])
        self.target = _LanguageBox("Target language", client.target_language, fixed=fixed[1])
        self.model = label("", "muted", wrap=True)
        self.model.setMinimumHeight(3 * self.fontMetrics().height())
        self.start = button("Start", lambda: self._finish(self.name.currentText().strip()))
        self.start.setDefault(True)
        self.scratch = button("Without a client", lambda: self._finish(None))
        self._lay_out(job_name)
        self._worker = Worker("clients")
        self.finished.connect(self._leave)
        self.name.editTextChanged.connect(self._take_profile_languages)
        for box in (self.name, self.source, self.target):
            box.editTextChanged.connect(self._review)
        self._worker.submit(self._fetch_profiles, self._list_profiles)
        self._review()

    def _lay_out(self, job_name: str) -> None:
        form = QFormLayout(verticalSpacing=10, horizontalSpacing=16)
        for caption, widget in (("&Client", self.name), ("&From", self.source), ("&Into", self.target)):
            form.addRow(caption, widget)
        form.addRow("Model", self.model)
        advice = (
            "Each client has a private model, which learns from what you confirm and rate. "
            "Choose a client, or type a new name."
        )
        self.setLayout(
            column(
                label(job_name, "heading", wrap=True),
                label(advice, "muted", wrap=True),
                form,
                row(self.scratch, None, button("Cancel", self.reject), self.start),
                margins=(20, 18),
                gap=14,
            )
        )
        self.setMinimumWidth(520)
        self.name.setFocus()

    def _fetch_profiles(self) -> list[ProfileInfo]:
        with bipcat.connect(self._client.server) as server:
            return server.profiles()

    def _list_profiles(self, profiles: list[ProfileInfo]) -> None:
        self._profiles = {profile_key(profile.name): profile for profile in profiles if not profile.scratch}
        fitting = [
            profile.name for profile in self._profiles.values() if self._fits(profile, fixed_only=True)
        ]
        typed = self.name.currentText()
        self.name.blockSignals(True)
        self.name.addItems(sorted(fitting, key=str.casefold))
        self.name.setCurrentIndex(-1)
        self.name.setEditText(typed)
        self.name.blockSignals(False)
        self._take_profile_languages()
        self._review()

    def _sides(self, profile: ProfileInfo) -> list[tuple[_LanguageBox, str]]:
        return [(self.source, profile.source_language), (self.target, profile.target_language)]

    def _fits(self, profile: ProfileInfo, *, fixed_only: bool = False) -> bool:
        sides = [(box, tag) for box, tag in self._sides(profile) if not (fixed_only and box.isEnabled())]
        return all(match(box.tag or tag, tag) for box, tag in sides)

    def _named_profile(self) -> ProfileInfo | None:
        return self._profiles.get(profile_key(self.name.currentText().strip()))

    def _take_profile_languages(self) -> None:
        if profile := self._named_profile():
            for box, tag in self._sides(profile):
                if box.isEnabled() and not match(box.tag or "", tag):
                    box.show_tag(tag)

    def _review(self) -> None:
        name, source, target = self.name.currentText().strip(), self.source.tag, self.target.tag
        profile = self._named_profile()
        clash = profile is not None and not self._fits(profile)
        self.scratch.setEnabled(bool(source and target))
        self.start.setEnabled(bool(source and target and name) and not clash)
        self._worker.cancel("models")
        if profile and clash:
            pair = f"{profile.source_language} → {profile.target_language}"
            self.model.setText(
                f"That client's model is for {pair}, not {source} → {target}. Use another name."
            )
        elif profile:
            self.model.setText(describe_model(profile.model))
        elif self._client.model:
            self.model.setText(self._client.model)
        elif source and target:
            self.model.setText("Looking for a model…")
            self._worker.submit(
                lambda: self._find_model(source, target), self.model.setText, self._lack, topic="models"
            )
        else:
            self.model.setText("Choose both languages.")

    def _find_model(self, source: str, target: str) -> str:
        with bipcat.connect(self._client.server) as server:
            models = server.models(source, target)
        if not models:
            raise bipcat.NotFound(f"no model translates {source} into {target}")
        return "\nor else ".join(map(describe_model, models[:2]))

    def _lack(self, reason: str) -> None:
        self.model.setText(f"None: {reason}. You can still translate, without suggestions.")

    def _finish(self, name: str | None) -> None:
        if name and (profile := self._named_profile()):
            name = profile.name
        languages = {"source_language": self.source.tag, "target_language": self.target.tag}
        self.chosen.emit(replace(self._client, profile=name, **languages))
        self.accept()

    def _leave(self) -> None:
        self._worker.stop()
        self.deleteLater()
