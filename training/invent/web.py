"""Random web pages, with Chromium's own controls and with styled ones."""

import base64
import itertools
import json
import random
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from plan import FONTS, ROLES, caption, chance, colour, document, lay_out, run, skin, some, title, value, words

ICONS = sorted(Path("/usr/share/icons/Adwaita/scalable/actions").glob("*.svg"))
LAYOUT = """
body {{ margin: {gap}px; font: {size}px {font}; color-scheme: {scheme}; accent-color: {accent} }}
html, body, body > div {{ height: calc(100% - {gap}px) }} .row, .column {{ display: flex; gap: {gap}px }}
.row {{ align-items: center }} .column {{ flex-direction: column }} .pane {{ flex: 1; align-self: stretch }}
.row:has(.pane), .column:has(.pane) {{ flex: 1 }} .pane {{ min-height: 70px; min-width: 110px; overflow: hidden }}
label, button, a {{ white-space: nowrap }} label {{ width: fit-content }} td {{ padding: 2px {gap}px 2px 0 }}
i {{ display: inline-block; vertical-align: middle; background: currentColor; mask-size: contain }}
.flat.flat {{ background: none; border-color: transparent; box-shadow: none; color: inherit }}
.tab {{ padding: 6px 10px }} .shown {{ border-bottom: 2px solid {accent} }} .bar {{ background: #8882 }}
.switch {{ appearance: none; width: 36px; height: 20px; border-radius: 10px }}
.switch {{ background: radial-gradient(circle at 10px, white 7px, #8888 8px) }}
.switch:checked {{ background: radial-gradient(circle at 26px, white 7px, {accent} 8px) }}
"""
STYLED = """
body {{ background: {paper}; color: {ink} }} a {{ color: {accent}; text-decoration: {underline} }}
button, select, input:not([type]), input[type=number], textarea {{ font: inherit; color: inherit; {shape} }}
input:not([type]), input[type=number], textarea, select {{ background: {field}; border-width: 1px }}
button {{ background: {face}; padding-inline: 12px; box-shadow: {shadow} }} button:disabled {{ opacity: 0.5 }}
button.main {{ background: {accent}; color: white; border-color: transparent }}
"""
# What is cut off by the window, or lies under something else, is not shown.
MEASURE = """[...document.querySelectorAll("[data-role]")].flatMap((each) => {
  const { x, y, width, height } = each.getBoundingClientRect();
  const isShown = each.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  return isShown ? [[each.dataset.role, ...[x, y, width, height].map((n) => n * devicePixelRatio)]] : [];
})"""


def tag(name: str, inside: str = "", role: str = "", more: str = "") -> str:
    return f"<{name} {more} {f'data-role={role}' if role else ''}>{inside}</{name}>"


def icon(side: int = 16) -> str:
    data = base64.b64encode(random.choice(ICONS).read_bytes()).decode()
    return f"<i style='width: {side}px; height: {side}px; mask-image: url(data:image/svg+xml;base64,{data})'></i>"


class Kit:
    def leaf(self, kind: str) -> str:
        role, off, on = ROLES.get(kind, ""), "disabled" * chance(0.08), "checked" * chance(0.4)
        if role == "AXButton":
            look = "flat" if kind in ("tool", "glyph", "flat") else random.choice(["plain", "plain", "main"])
            inside = icon() if kind in ("icon", "tool", "glyph") else (icon() + " ") * chance(0.1) + title(kind)
            return tag("button", inside, role, f"class={look} {off}")
        if kind in ("check", "radio"):
            mark = f"<input type={'radio' if kind == 'radio' else 'checkbox'} {on} {off}>"
            return tag("label", f"{mark} {words(3)}", role)
        if kind in ("popup", "combo"):
            return tag("select", tag("option", words()), ROLES["popup"], off)
        if kind in ("field", "stepper", "slider", "switch"):
            more = {
                "slider": f"type=range value={random.randint(0, 100)}",
                "switch": f"type=checkbox class=switch {on}",
            }.get(kind, f"size={random.randint(4, 30)} value='{value()}' placeholder='{value()}'")
            return tag("input", "", ROLES["field" if kind == "stepper" else kind], f"{more} {off}")
        if kind == "text":
            return tag("textarea", document(), role, "class=pane")
        if kind == "list":
            options = some(lambda: tag("option", words(3), more="selected" * chance(0.2)), 1, 8)
            return tag("select", "".join(options), role, "size=4 class=pane")
        if kind == "link":
            return tag("a", words(3), role, "href=#")
        if kind == "prose":
            return tag("div", " ".join(some(lambda: self.leaf("link") if chance(0.2) else words(8), 1, 6)))
        if kind in ("canvas", "empty"):
            return tag("div", tag(random.choice(["h1", "h2", "h3"]), words(4)) + self.leaf("prose"), more="class=pane")
        plain = {"progress": f"<progress value={random.random()}></progress>", "separator": "|", "picture": icon(48)}
        return tag("div", plain.get(kind) or caption())

    def space(self) -> str:
        return "<div style='flex: 1'></div>"

    def box(self, vertical: bool, children: list[str], tight: bool = False) -> str:
        return tag("div", "".join(children), more=f"class={'column' if vertical else 'row'}")

    def grid(self, rows: list[list[str]]) -> str:
        cells = "".join(tag("tr", "".join(tag("td", each) for each in row)) for row in rows)
        return tag("table", cells, more="style='width: fit-content'")

    def frame(self, child: str) -> str:
        return tag("fieldset", tag("legend", words(3)) + child)

    def tabs(self, child: str, titles: list[str]) -> str:
        shown = random.choice(titles)
        tabs = [tag("div", name, "AXTabButton", f"class='tab {'shown' * (name == shown)}'") for name in titles]
        return self.box(True, [self.box(False, tabs), child])

    def menus(self, titles: list[str]) -> str:
        return self.toolbar([tag("div", name, "AXMenuBarItem", "class=tab") for name in titles])

    def toolbar(self, children: list[str]) -> str:
        return tag("div", "".join(children), more="class='row bar'")

    def header(self, left: list[str], right: list[str]) -> str:
        return self.toolbar([*left, tag("b", words(3)), self.space(), *right])


class Chromium:
    """One page, spoken to over the pipe of the DevTools protocol."""

    def __init__(self, profile: str) -> None:
        flags = f"--headless --no-sandbox --hide-scrollbars --remote-debugging-pipe --user-data-dir={profile}"
        command = ["sh", "-c", f"exec chromium {flags} 3<&0 4>&1 >/dev/null 2>&1"]
        self.process: Any = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.ids, self.unread = itertools.count(), b""
        self.session: dict[str, str] = {}
        self.page = self.ask("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.ask("Target.attachToTarget", targetId=self.page, flatten=True)

    def ask(self, method: str, **params: object) -> Any:
        asked = {"id": next(self.ids), "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(asked).encode() + b"\0")
        while True:
            while b"\0" not in self.unread:
                self.unread += self.process.stdout.read(1 << 20) or exit("Chromium has ended")
            message, self.unread = self.unread.split(b"\0", 1)
            if (reply := json.loads(message)).get("id") == asked["id"]:
                return reply["result"]


def draw(path: str) -> tuple[float, list]:
    dark, styled, scale = chance(0.4), chance(0.65), random.choice([1, 1, 1, 2])
    css = (LAYOUT + STYLED * styled).format(
        **skin(dark),
        **{"gap": random.randint(4, 14), "size": random.randint(13, 17), "scheme": "dark" if dark else "light"},
        font=random.choice(FONTS + ["serif"] * (1 if styled else 6)),
        accent=random.choice(["#0075ff", "#0a84ff", colour(90, 150, 100)]),
        underline=random.choice(["none", "underline"]),
        shadow=random.choice(["none", "0 1px 2px #0005"]),
    )
    html = f"<!doctype html><meta name=color-scheme content={'dark' if dark else 'light'}><style>{css}</style>"
    size = {"width": random.randint(450, 900), "height": random.randint(300, 600)}
    BROWSER.ask("Emulation.setDeviceMetricsOverride", **size, deviceScaleFactor=scale, mobile=False)
    BROWSER.ask("Page.setDocumentContent", frameId=BROWSER.page, html=html + lay_out(Kit()))
    Path(path).write_bytes(base64.b64decode(BROWSER.ask("Page.captureScreenshot", optimizeForSpeed=True)["data"]))
    return scale, BROWSER.ask("Runtime.evaluate", expression=MEASURE, returnByValue=True)["result"]["value"]


with tempfile.TemporaryDirectory() as folder:
    BROWSER = Chromium(folder)
    with BROWSER.process:
        run("web", draw)
