"""Random Qt windows, in Qt's styles and in invented ones."""

import random
from pathlib import Path

from plan import (
    FONTS,
    ICON_THEMES,
    ROLES,
    caption,
    chance,
    colour,
    document,
    lay_out,
    run,
    skin,
    some,
    title,
    value,
    words,
)
from PyQt5 import QtGui as G
from PyQt5 import QtWidgets as W
from PyQt5.QtCore import QPoint, QRect, QSize, Qt

APP = W.QApplication(["invent", "-platform", "offscreen"])
ICONS = {theme: sorted(map(str, Path("/usr/share/icons", theme).glob("**/actions/**/*.*g"))) for theme in ICON_THEMES}


class Kit:
    def __init__(self) -> None:
        self.things: list[tuple] = []
        self.icons = ICONS[random.choice(ICON_THEMES)]
        self.side, self.gap = random.choice([16, 16, 22, 22, 24, 32]), random.randint(2, 10)
        self.style = random.choice([Qt.ToolButtonIconOnly] * 3 + [Qt.ToolButtonTextBesideIcon] * 2 + [3, 1])
        self.faded = random.choice([0, 0.1, 0.5])

    def icon(self, part: float = 1) -> G.QIcon:
        return G.QIcon(random.choice(self.icons)) if chance(part) else G.QIcon()

    def leaf(self, kind: str) -> W.QWidget:
        widget = self.make(kind)
        widget.setEnabled(not chance(self.faded))
        if kind in ROLES:
            self.things.append((ROLES[kind], widget, widget.rect))
        return widget

    def make(self, kind: str) -> W.QWidget:
        if kind in ("button", "icon", "key", "flat"):
            text = title(kind)
            return W.QPushButton(
                self.icon({"icon": 1, "key": 0}.get(kind, 0.4)), text, flat=kind == "flat" and chance(0.5)
            )
        if kind in ("tool", "glyph"):
            tool = W.QToolButton(
                icon=self.icon(0.9 if kind == "tool" else 1),
                text=words(),
                autoRaise=True,
                iconSize=QSize(self.side, self.side),
            )
            tool.setToolButtonStyle(self.style if kind == "tool" else Qt.ToolButtonIconOnly)
            tool.setDown(chance(0.08))
            if chance(0.12):
                tool.setMenu(W.QMenu(tool))
                tool.setPopupMode(random.choice([tool.MenuButtonPopup, tool.InstantPopup]))
            return tool
        if kind in ("check", "switch", "radio"):
            make = W.QRadioButton if kind == "radio" else W.QCheckBox
            return make("" if kind == "switch" else words(4), checked=chance(0.4))
        if kind in ("popup", "combo"):
            box = W.QComboBox(editable=kind == "combo")
            box.addItem(self.icon(0.2), value() if chance(0.3) else words())
            return box
        if kind == "field":
            return W.QLineEdit(value(), placeholderText=value(), clearButtonEnabled=chance(0.2), readOnly=chance(0.1))
        if kind == "stepper":
            return W.QSpinBox(maximum=9999, value=random.randint(0, 300), suffix=random.choice(["", "", " px", "%"]))
        if kind == "slider":
            return W.QSlider(
                Qt.Horizontal, value=random.randint(0, 99), minimumWidth=90, tickPosition=random.choice([0, 0, 2])
            )
        if kind == "progress":
            return W.QProgressBar(value=random.randint(0, 99))
        if kind == "separator":
            return W.QFrame(frameShape=W.QFrame.VLine, frameShadow=W.QFrame.Sunken)
        if kind == "text":
            return W.QPlainTextEdit(document())
        if kind == "list":
            return self.table()
        if kind in ("picture", "canvas", "empty"):
            label = W.QLabel(alignment=Qt.AlignCenter, text=words(4))
            if kind == "picture" or chance(0.5):
                label.setPixmap(self.icon().pixmap(random.choice([32, 48, 64])))
            if kind != "picture":
                label.setSizePolicy(W.QSizePolicy.Expanding, W.QSizePolicy.Expanding)
                label.setStyleSheet(f"background: {colour(30, 200, 50)}" if kind == "canvas" else "")
            return label
        text = {"link": f"<a href=x>{words(3)}</a>", "prose": words(14)}.get(kind) or caption()
        return W.QLabel(text, wordWrap=kind == "prose")

    def table(self) -> W.QWidget:
        columns, rows, pictured = random.randint(1, 5), random.choice([0, 2, 6, 25]), random.choice([0, 1])
        if chance(0.25):
            table = W.QTableWidget(rows, columns)
            for at in range(rows * columns):
                table.setItem(at // columns, at % columns, W.QTableWidgetItem(value()))
            return table
        table = W.QTreeWidget(headerHidden=chance(0.4), alternatingRowColors=chance(0.3), rootIsDecorated=chance(0.5))
        table.setHeaderLabels(some(words, columns, columns))
        for _ in range(rows):
            item = W.QTreeWidgetItem(table, [words()] + some(value, 4, 4))
            item.setIcon(0, self.icon(pictured))
            item.setSelected(chance(0.1))
        return table

    def holder(self, layout: W.QLayout, margin: int = 0) -> W.QWidget:
        layout.setContentsMargins(*[margin] * 4)
        layout.setSpacing(self.gap)
        widget = W.QWidget()
        widget.setLayout(layout)
        return widget

    def space(self) -> W.QWidget:
        return W.QWidget(sizePolicy=W.QSizePolicy(W.QSizePolicy.Expanding, W.QSizePolicy.Minimum))

    def box(self, vertical: bool, children: list[W.QWidget], tight: bool = False) -> W.QWidget:
        layout = W.QVBoxLayout() if vertical else W.QHBoxLayout()
        for child in children:
            layout.addWidget(child)
        return self.holder(layout, self.gap // 2 if vertical and not tight else 0)

    def grid(self, rows: list[list[W.QWidget]]) -> W.QWidget:
        layout = W.QGridLayout()
        for y, row in enumerate(rows):
            for x, child in enumerate(row):
                layout.addWidget(child, y, x)
        return self.holder(layout)

    def frame(self, child: W.QWidget) -> W.QWidget:
        frame = W.QGroupBox(words(3))
        W.QVBoxLayout(frame).addWidget(child)
        return frame

    def tabs(self, child: W.QWidget, titles: list[str]) -> W.QWidget:
        tabs = W.QTabWidget(tabPosition=random.choice([0, 0, 0, 1]), documentMode=chance(0.3), usesScrollButtons=False)
        shown, pictured, bar = random.randrange(len(titles)), chance(0.3), tabs.tabBar()
        for at, name in enumerate(titles):
            tabs.addTab(child if at == shown else W.QWidget(), self.icon(pictured), name)
            self.things.append(("AXTabButton", bar, lambda at=at: bar.tabRect(at)))
        tabs.setCurrentIndex(shown)
        return tabs

    def menus(self, titles: list[str]) -> W.QWidget:
        bar = W.QMenuBar()
        for name in titles:
            action = bar.addAction("&" + name)
            self.things.append(("AXMenuBarItem", bar, lambda action=action: bar.actionGeometry(action)))
        return bar

    def toolbar(self, children: list[W.QWidget]) -> W.QWidget:
        bar = W.QToolBar()
        for child in children:
            bar.addWidget(child)
        return bar

    def header(self, left: list[W.QWidget], right: list[W.QWidget]) -> W.QWidget:
        return self.toolbar(left + [self.space()] + right)


def draw(path: str) -> tuple[float, list]:
    dark, look = chance(0.5), random.choice(["Fusion"] * 5 + ["Breeze", "Windows", "own", "own"])
    APP.setStyleSheet("")
    APP.setStyle("Fusion" if look == "own" else look)
    palette = G.QPalette(G.QColor(colour(35, 85, 3) if dark else colour(205, 245, 3)))
    palette.setColor(palette.Base, G.QColor(colour(15, 75, 2) if dark else "white"))
    APP.setPalette(palette)
    APP.setFont(G.QFont(random.choice(FONTS), random.randint(9, 12)))
    kit = Kit()
    window = lay_out(kit)
    if look == "own":
        window.setStyleSheet(
            "* {{ background: {paper}; color: {ink} }} QPushButton {{ background: {face}; {shape} }}"
            "QLineEdit, QPlainTextEdit {{ background: {field}; {shape}; border-width: 1px }}".format(**skin(dark))
        )
    window.resize(random.randint(300, 800), random.randint(150, 450))
    window.show()
    APP.processEvents()
    window.grab().save(path, quality=80)
    boxes = [
        (role, QRect(widget.mapTo(window, QPoint()) + rect().topLeft(), rect().size()))
        for role, widget, rect in kit.things
        if widget.isVisible()
    ]
    window.close()
    return window.devicePixelRatio(), [
        [role, *(window.devicePixelRatio() * n for n in box.getRect())] for role, box in boxes
    ]


APP.setAttribute(Qt.AA_UseHighDpiPixmaps)
run("qt", draw)
