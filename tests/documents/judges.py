"""Other people's programs, as judges of what we write. A test is skipped where its judge is not installed."""

import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest
from lxml import etree

SCHEMAS = Path("/usr/share/php/Symfony/Component/Translation/Resources/schemas")
"""OASIS's schemas, as Debian's php-symfony-translation installs them."""


def _program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def msgfmt(path):
    """Whether `msgfmt -c` accepts a catalogue, and what it says."""
    command = [_program("msgfmt"), "-c", "-o", "-", path]
    result = subprocess.run(command, capture_output=True, check=False, timeout=120)
    return result.returncode == 0, result.stderr.decode(errors="replace"), result.stdout


def libreoffice(paths, folder):
    """The text that LibreOffice finds in each document."""
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    options = ["--headless", "--convert-to", "txt:Text (encoded):UTF8", "--outdir", folder]
    subprocess.run(
        [_program("soffice"), profile, *options, *paths], capture_output=True, check=True, timeout=600
    )
    return [(folder / f"{path.stem}.txt").read_text("utf-8-sig") for path in paths]


class _Beside(etree.Resolver):
    def resolve(self, url, public_id, context):
        return self.resolve_filename(str(SCHEMAS / url.rpartition("/")[2]), context)


@cache
def _schema(name):
    if not (SCHEMAS / name).exists():
        pytest.skip(f"{SCHEMAS / name} is absent")
    parser = etree.XMLParser(no_network=True)
    parser.resolvers.add(_Beside())
    return etree.XMLSchema(etree.parse(SCHEMAS / name, parser))


def schema_faults(data):
    root = etree.fromstring(data)
    schema = _schema("xliff-core-2.0.xsd" if root.get("version", "") >= "2" else "xliff-core-1.2-strict.xsd")
    schema.validate(root)
    return {fault.message for fault in schema.error_log}
