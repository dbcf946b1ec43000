"""Other CAT tools are served from the editor's menu."""

import socket

import pytest
from libretranslatepy import LibreTranslateAPI

from bipcat_desktop.editor.work import preferences
from tests.editor.driver import wait


def is_free(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # the client leaves its responses open
def test_the_switch_serves_the_client_that_it_was_switched_on_with(online, client):
    translator = online("The hatch is open.")
    switch, action = translator.window.bridge, translator.window.keymap.actions["bridge"]
    translator.type("Le tampon est levé.")
    translator.press("Ctrl+Return", "Ctrl+S")
    wait(lambda: translator.engine.info.confirmations)
    with socket.create_server(("127.0.0.1", 0)) as rival:
        preferences.put("bridge_port", port := rival.getsockname()[1])
        translator.choose("bridge")
        wait(lambda: f"port {port} is in use" in switch.message.text())
        assert not action.isChecked()
    wait(switch.buttons["Change port…"].isVisible)
    translator.click(switch.buttons["Change port…"])
    translator.focus().accept()
    translator.focus()
    other_tool = LibreTranslateAPI(wait(lambda: switch.url))
    assert action.isChecked()
    assert client in switch.message.text()
    translator.press("Ctrl+W")
    assert other_tool.translate("The hatch is open.", "en", "fr") == "Le tampon est levé."
    translator.choose("bridge")
    wait(lambda: is_free(port))
    assert not switch.isVisible()

    translator.choose("bridge")  # with no job open
    wait(lambda: switch.url)
    translator.leave()
    wait(lambda: is_free(port))
