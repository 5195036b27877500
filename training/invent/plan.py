"""Lays out a random window. A toolkit's module draws it, and says where each control fell."""

import json
import random
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

Item = TypeVar("Item")
Widget = Any

WORDS = [word for word in Path("/usr/share/dict/words").read_text().split() if word.isalpha() and len(word) < 11]
FONTS = ["Cantarell", "DejaVu Sans", "DejaVu Sans", "Liberation Sans", "Noto Sans", "Open Sans", "Roboto"]
ICON_THEMES = ["Adwaita", "Adwaita", "breeze", "breeze", "gnome", "oxygen", "Papirus", "Tango"]
SCRIPTS = ["абвгдеиклмнопрстуя", "文件编辑查看工具帮助设置打开保存取消确定"]
FIELDS = ["field", "field", "popup", "popup", "combo", "stepper", "stepper", "slider", "button", "label", "switch"]
ROLES = {
    **dict.fromkeys(["button", "key", "icon", "tool", "glyph", "flat"], "AXButton"),
    **{"check": "AXCheckBox", "switch": "AXCheckBox", "radio": "AXRadioButton", "popup": "AXPopUpButton"},
    **{"combo": "AXComboBox", "field": "AXTextField", "stepper": "AXIncrementor", "slider": "AXSlider"},
    **{"text": "AXTextArea", "list": "AXList", "link": "AXLink"},
}


def chance(part: float) -> bool:
    return random.random() < part


def some(make: Callable[[], Item], least: int, most: int) -> list[Item]:
    return [make() for _ in range(random.randint(least, most))]


def words(most: int = 2) -> str:
    if chance(0.04):
        return "".join(random.choices(random.choice(SCRIPTS), k=random.randint(2, 4 * most)))
    text = " ".join(some(lambda: random.choice(WORDS), 1, most))
    return text.title() if chance(0.4) else text.capitalize()


def value() -> str:
    number = random.randint(0, 10 ** random.randint(0, 5))
    return random.choice(["", "", words(), words(4), str(number), f"{number / 10} MB", f"/{words().lower()}"])


def caption() -> str:
    """A label, in the markup that GTK and Qt share."""
    return random.choice([words(3), words() + ":", words() + ":", f"<b>{words()}</b>", f"{words(1)}: {value()}"])


def title(kind: str) -> str:
    return {"icon": "", "key": words(1)[: random.randint(1, 3)]}.get(kind, words())


def document() -> str:
    return "\n".join(some(lambda: words(9), 0, random.choice([0, 3, 30])))


def colour(least: int, most: int, tint: int = 6) -> str:
    grey = random.randint(least, most)
    return "#" + "".join(f"{min(255, max(0, grey + random.randint(-tint, tint))):02x}" for _ in range(3))


def skin(dark: bool) -> dict[str, str]:
    """The colours and shapes of an app that draws its own controls."""
    paper, ink = ((15, 70), (190, 255)) if dark else ((215, 255), (0, 70))
    border = f"{random.choice([0, 1, 1, 1, 2])}px solid {colour(60, 130) if dark else colour(120, 215)}"
    face = colour(90, 170, 90) if chance(0.3) else colour(70, 110) if dark else colour(185, 225)
    shape = f"border: {border}; border-radius: {random.choice([0, 2, 4, 6, 9])}px; padding: {random.randint(2, 7)}px"
    return {"paper": colour(*paper), "ink": colour(*ink), "face": face, "field": colour(*paper), "shape": shape}


def lay_out(kit: Any) -> Widget:
    """A window's contents, from the widgets of `kit`."""

    def row(children: list[Widget], stretch: bool | None = None) -> Widget:
        if stretch is not None:
            children.insert(random.randint(0, len(children)) if stretch else len(children), kit.space())
        return kit.box(False, children)

    def tool() -> Widget:
        return kit.leaf(random.choice(["tool"] * 12 + ["separator", "separator", "popup", "field", "stepper", "label"]))

    def form() -> Widget:
        rows = some(lambda: [kit.leaf("label")] + some(lambda: kit.leaf(random.choice(FIELDS)), 1, 2), 1, 5)
        return kit.grid(rows)

    def choices() -> Widget:
        kind = random.choice(["check", "check", "radio"])
        return kit.box(chance(0.7), some(lambda: kit.leaf(kind), 1, 4))

    def keypad() -> Widget:
        columns, kind = random.randint(2, 7), random.choice(["key", "key", "tool", "icon"])
        return kit.grid(some(lambda: [kit.leaf(kind) for _ in range(columns)], 2, 5))

    def palette() -> Widget:
        columns = random.choice([1, 1, 2, 2, 3])
        return kit.grid(some(lambda: [kit.leaf("glyph") for _ in range(columns)], 4, 11))

    def buttons() -> Widget:
        kinds = random.choice(
            [["button"], ["button"], ["icon"], FIELDS + ["icon", "check", "link", "progress", "picture"]]
        )
        return row(some(lambda: kit.leaf(random.choice(kinds)), 1, 4), chance(0.7))

    def pane() -> Widget:
        return kit.leaf(random.choice(["list", "list", "list", "text", "text", "canvas", "empty"]))

    def part(depth: int) -> Widget:
        makers = [form, form, choices, buttons, buttons, pane, pane, lambda: kit.leaf("prose")]
        if chance(0.2):
            makers.append(keypad)
        if depth < 2:
            makers += [
                lambda: kit.frame(column(depth + 1)),
                lambda: kit.tabs(column(depth + 1), some(words, 1, 5)),
                lambda: row([part(depth + 1), part(depth + 1)]),
            ]
        return random.choice(makers)()

    def column(depth: int) -> Widget:
        return kit.box(True, some(lambda: part(depth), 1, 3 - min(depth, 1)))

    if chance(0.4):
        return kit.box(True, [column(0), buttons()])
    top = [kit.menus(some(lambda: words(1), 2, 8))] if chance(0.6) else [kit.header(some(tool, 0, 3), some(tool, 0, 3))]
    top += some(lambda: kit.toolbar(some(tool, 2, 14)), 0, 2)
    body = random.choice([pane, lambda: row([pane(), part(1)]), lambda: row([part(1), pane()]), lambda: column(0)])
    middle = row([palette(), body()]) if chance(0.2) else body()
    status = some(lambda: kit.leaf(random.choice(["label"] * 4 + ["flat", "flat", "tool", "slider", "popup"])), 1, 5)
    return kit.box(True, top + [middle, row(status, True)], tight=True)


def run(name: str, draw: Callable[[str], tuple[float, list]]) -> None:
    """Arguments: a folder, the first seed and how many. `draw` saves one picture, and returns its scale and things."""
    folder, first, count = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    folder.mkdir(exist_ok=True)
    for seed in range(first, first + count):
        random.seed(seed)
        scale, things = draw(str(folder / f"{name}.{seed}.png"))
        (folder / f"{name}.{seed}.json").write_text(json.dumps({"scale": scale, "things": things}))
