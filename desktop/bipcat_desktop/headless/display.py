"""Whether this machine can show a window. Qt itself aborts, with pages of advice, when it cannot."""

import ctypes
import os
import shutil
import sys

from bipcat import BipcatError

QT_LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libxkbcommon.so.0": "libxkbcommon0",
    "libX11.so.6": "libx11-6",
}
"""What Qt's wheels need from the system, with each library's package on Debian and Ubuntu."""

XCB_LIBRARIES = {
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-render.so.0": "libxcb-render0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-shm.so.0": "libxcb-shm0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-util.so.1": "libxcb-util1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
    "libxcb-xkb.so.1": "libxcb-xkb1",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}

WAYLAND_LIBRARIES = {
    "libwayland-client.so.0": "libwayland-client0",
    "libwayland-cursor.so.0": "libwayland-cursor0",
}


def require_display() -> None:
    if sys.platform != "linux":
        return
    platform = os.environ.get("QT_QPA_PLATFORM") or (
        "wayland" if os.environ.get("WAYLAND_DISPLAY") else "xcb"
    )
    needs = {"xcb": XCB_LIBRARIES, "wayland": WAYLAND_LIBRARIES}.get(platform, {})
    require_libraries(QT_LIBRARIES | needs)
    if platform == "xcb" and not _x_answers():
        display = os.environ.get("DISPLAY")
        cause = f"the display {display} does not answer" if display else "there is no display"
        raise BipcatError(
            f"{cause}: start the editor from a desktop or through ssh -X, or see bipcat --help for the "
            "commands that need none"
        )


def require_libraries(libraries: dict[str, str]) -> None:
    missing = [name for name in libraries if not _loads(name)] if sys.platform == "linux" else []
    if not missing:
        return
    if manager := next(filter(shutil.which, ("dnf", "zypper")), None):
        command = f"sudo {manager} install " + " ".join(f"'{name}()(64bit)'" for name in missing)
    elif shutil.which("pacman"):
        command = "sudo pacman -S qt6-base"
    else:
        command = "sudo apt-get install " + " ".join(libraries[name] for name in missing)
    raise BipcatError(f"Qt needs {', '.join(missing)} from the system; install with: {command}")


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def _x_answers() -> bool:
    # The connection stays open: an X server resets when its last client leaves, just as Qt would arrive.
    xcb = ctypes.CDLL("libxcb.so.1")
    xcb.xcb_connect.restype = ctypes.c_void_p
    return not xcb.xcb_connection_has_error(ctypes.c_void_p(xcb.xcb_connect(None, None)))
