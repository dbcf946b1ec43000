"""Content, language tags and safe writing."""

import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bipcat import Code, CodeKind, Content, InvalidInput, languages, wire
from bipcat.files import replacing

CODES = st.builds(Code, st.sampled_from(CodeKind), st.sampled_from(["1", "2", ""]))
UNITS = st.lists(st.characters(codec="utf-8") | CODES, max_size=12)


@settings(derandomize=True, deadline=None)
@given(UNITS, st.integers(-14, 14), st.integers(-14, 14))
def test_content_behaves_as_the_list_of_its_characters_and_codes(units, start, end):
    content = Content(*units)
    assert (list(content), len(content)) == (units, len(units))
    assert list(content[start:end]) == units[start:end]
    assert content[:start] + content[start:] == content
    assert content.startswith(content[:end])
    assert wire.unpack_content(wire.pack_content(content)) == content


def test_half_a_surrogate_pair_is_bad_input():
    with pytest.raises(InvalidInput, match="surrogate"):
        wire.pack_content("a\ud83d")


def test_language_tags():
    assert [languages.normalise(tag) for tag in ("EN_us", " zh-hant-tw")] == ["en-US", "zh-Hant-TW"]
    assert all(languages.match(*tags) for tags in (("en-US", "en"), ("ger", "de-AT"), ("no", "nb")))
    assert all(languages.match("zh-TW", tag) for tag in ("zh", "zh-Hant", "zh_HK", "chi-Hant-CN"))
    others = ("en", "es"), ("zh-CN", "zh-TW"), ("zh-Hans", "zh-HK"), ("sr-Latn-RS", "sr-Cyrl")
    assert not any(languages.match(*tags) for tags in others)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "job.xlf"
    path.write_text("old")
    with pytest.raises(OSError, match=r"job\.xlf"), replacing(path) as file:
        file.write(b"half")
        raise OSError(28, "No space left on device")
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


@pytest.mark.skipif(os.name != "posix", reason="needs links and permission bits")
def test_a_write_keeps_links_and_permissions(tmp_path):
    path, link = tmp_path / "job.xlf", tmp_path / "link.xlf"
    path.touch()
    path.chmod(0o640)
    link.symlink_to(path)
    with replacing(link) as file:
        file.write(b"new")
    assert (path.read_text(), link.is_symlink(), path.stat().st_mode & 0o777) == ("new", True, 0o640)
