"""The window's colours, font and icons."""

from dataclasses import asdict
from string import Template

import qtawesome
from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QColor, QFont, QFontDatabase, QFontInfo, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from kvis.core.files import asset
from kvis.core.palette import Theme

_Role = QPalette.ColorRole
_ROLES = {
    "window": (_Role.Window, _Role.AlternateBase),
    "paper": (_Role.Base, _Role.Button, _Role.ToolTipBase, _Role.Light),
    "ink": (
        _Role.WindowText,
        _Role.Text,
        _Role.ButtonText,
        _Role.ToolTipText,
        _Role.HighlightedText,
    ),
    "muted": (_Role.PlaceholderText,),
    "rule": (_Role.Mid, _Role.Midlight, _Role.Dark),
    "accent": (_Role.Link, _Role.Accent),
    "accent_wash": (_Role.Highlight,),
}


def set_style(app: QApplication) -> None:
    app.setStyle("Fusion")
    font = app.font()
    # DejaVu is what a system without a desktop falls back to, and it is very wide.
    if QFontInfo(font).family().startswith("DejaVu") and QFontDatabase.hasFamily("Inter"):
        font.setFamily("Inter")
    font.setPixelSize(13)
    font.setFeature(QFont.Tag("calt"), 0)  # or Inter shows a typed 2x1 as 2×1
    app.setFont(font)


def apply_theme(theme: Theme, root: QObject) -> None:
    """Apply it to the application, and to the icons of the actions under `root`."""
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    palette = QPalette(QColor(theme.window))
    for paint, roles in _ROLES.items():
        for role in roles:
            palette.setColor(role, QColor(theme.colour(paint)))
    disabled = faded(theme.muted, 0.55)
    for role in _ROLES["ink"]:
        palette.setColor(QPalette.ColorGroup.Disabled, role, disabled)
    app.setPalette(palette)
    sheet = Template(asset("style.qss").read_text(encoding="utf-8"))
    style = sheet.substitute(
        asdict(theme),
        chevron=asset("chevron.svg").as_posix(),
        disabled=disabled.name(QColor.NameFormat.HexArgb),
    )
    if style != app.styleSheet():  # setting it restyles every widget
        app.setStyleSheet(style)
    apply_icons(theme, root)


def apply_icons(theme: Theme, root: QObject) -> None:
    for action in root.findChildren(QAction):
        if name := action.property("glyph"):
            action.setIcon(icon(name, theme))


def icon(name: str, theme: Theme) -> QIcon:
    return qtawesome.icon(
        name, color=theme.ink, color_on=theme.accent, color_disabled=faded(theme.muted, 0.4)
    )


def set_glyph(action: QAction, name: str, theme: Theme) -> None:
    if action.property("glyph") != name:
        action.setProperty("glyph", name)
        action.setIcon(icon(name, theme))


def faded(colour: str, opacity: float) -> QColor:
    result = QColor(colour)
    result.setAlphaF(opacity)
    return result
