"""A shorter run with both sides limited to AVX2, after the tests that depend on the processor."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from numpy._core._multiarray_umath import __cpu_features__

from tests.support import ROOT

TESTS = "to_the_bit or largest_products"


def instructions():
    """The widest that this process sees."""
    known = "AVX512VNNI", "AVX512F", "AVX2", "ASIMDDP", "ASIMD"
    return next((name for name in known if __cpu_features__.get(name)), "no vector instructions")


def limited(folder):
    """An environment in which programs see no more than AVX2."""
    library = folder / "avx2.so"
    subprocess.run(
        ["cc", "-O2", "-shared", "-fPIC", "-o", library, Path(__file__).with_suffix(".c")], check=True
    )
    # The C library has chosen its routines before anything is preloaded.
    return os.environ | {"LD_PRELOAD": str(library), "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512F,-AVX512VL"}


def run(text, options):
    flags = Path("/proc/cpuinfo")
    if not (flags.exists() and "cpuid_fault" in flags.read_text() and shutil.which("cc")):
        print(
            "\nLimiting both sides to AVX2 takes Linux with CPUID faulting, and a C compiler. It was not done."
        )
        return
    with tempfile.TemporaryDirectory() as folder:
        environment = limited(Path(folder))

        def python(*arguments, **streams):
            line = [sys.executable, "-m", *map(str, arguments)]
            subprocess.run(line, cwd=ROOT, env=environment, check=True, **streams)

        # Python's fault handler would take the trapped instruction for a crash.
        python(
            "pytest", "-q", "-p", "no:faulthandler", "tests/models/test_t5.py", "-k", TESTS, stdout=sys.stderr
        )
        print(
            "\nLimited to AVX2, no product saturates, and a position does not depend on its pass.", flush=True
        )
        python(
            __package__,
            *("--sections", "typing", "document", "--pairs", options.pairs.resolve(), "--to", options.to),
            *("--offset", options.offset, "--used", options.used),
            *("--segments", max(options.segments // 4, 1), "--document", max(options.document // 10, 8)),
        )
