"""Qt's plugins, chosen before their libraries are gathered.

The others would bring GTK, Qt Quick and the virtual keyboard, which is under the GPL.
"""

import re

from PyInstaller.utils.hooks.qt import add_qt6_dependencies

_WANTED = re.compile(
    r"plugins/("
    r"platforms/(lib)?q(xcb|wayland|windows|cocoa|offscreen)"
    r"|(iconengines|imageformats)/(lib)?qsvg"
    r"|platforminputcontexts/lib(compose|ibus)"
    r"|platformthemes/libqxdg"
    r"|xcbglintegrations/|wayland-(decoration|graphics-integration)-client/"
    r"|wayland-shell-integration/libxdg"
    r")"
)

hiddenimports, _found, _translations = add_qt6_dependencies(__file__)
binaries = [
    (source, folder)
    for source, folder in _found
    if "plugins" not in folder or _WANTED.search(source.replace("\\", "/"))
]
