"""Running `bipcat` as a user does, and the small files that its tests share."""

import os
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager

from tests.support import MODEL

COMMAND = [sys.executable, "-m", "bipcat_desktop"]
FRENCH = ["--from", "en", "--to", "fr", "--model", MODEL]
PAIRS = {
    "Close the hatch before you start the pump.": "Verrouillez le tampon avant de lancer la motopompe.",
    "The valve is under the hatch.": "Le clapet se trouve sous le tampon.",
    "Clean the valve every week.": "Rincez le clapet chaque semaine.",
}


def attempt(*arguments, input="", **environment):
    environment = os.environ | {"PYTHONUTF8": "1"} | environment
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(
        command, input=input, capture_output=True, encoding="utf-8", env=environment, timeout=600
    )


def run(*arguments, **options):
    """The output of a command that must succeed."""
    result = attempt(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def failure(*arguments, **options):
    """The one line of a command that must fail."""
    result = attempt(*arguments, **options)
    assert result.returncode != 0
    [line] = result.stderr.splitlines()
    return line


@contextmanager
def running(*arguments):
    """A command that goes on until it is stopped."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    with subprocess.Popen([*COMMAND, *map(str, arguments)], **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.1)


def new_name():
    return f"client-{uuid.uuid4().hex[:8]}"


def write_pairs(path, pairs=PAIRS):
    path.write_text("".join(f"{source}\t{target}\n" for source, target in pairs.items()), encoding="utf-8")
    return path


def write_tmx(path, pairs):
    units = "".join(
        f'<tu><tuv xml:lang="en-US"><seg>{source}</seg></tuv><tuv xml:lang="fr"><seg>{target}</seg></tuv></tu>'
        for source, target in pairs.items()
    )
    path.write_text(
        f'<tmx version="1.4"><header srclang="en-US"/><body>{units}</body></tmx>', encoding="utf-8"
    )
    return path


def write_job(path):
    """XLIFF with a finished segment, a draft, a locked segment, a tagged one and a repetition."""
    path.write_text(
        """<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file original="pump" source-language="en-US" target-language="fr-FR" datatype="plaintext"><body>
<trans-unit id="1"><source>Open the hatch.</source><target state="translated">Levez le tampon.</target></trans-unit>
<trans-unit id="2"><source>Wait.</source><target state="needs-review-translation">Patience.</target></trans-unit>
<trans-unit id="3" translate="no"><source>Good morning</source></trans-unit>
<trans-unit id="4"><source>The <g id="b">house</g> is red.</source></trans-unit>
<trans-unit id="5"><source>Thank you.</source></trans-unit>
<trans-unit id="6"><source>Thank you.</source></trans-unit>
</body></file></xliff>""",
        encoding="utf-8",
    )
    return path


def confirmed(server, name):
    feedback = server.stored_profile(name).feedback()
    return sorted((item.source.text, item.target.text) for item in feedback if item.reward is None)


def stored_anywhere(home, text):
    return [path for path in home.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]
