"""Random Tk windows, in its classic widgets and its themed ones. It needs a display, and ImageMagick."""

import random
import subprocess
import tkinter as classic
from tkinter import font, ttk
from typing import Any

from plan import FONTS, ROLES, Widget, chance, colour, document, lay_out, run, some, title, value, words

PANES = ("text", "list", "canvas", "empty")


class Kit:
    """Every widget is a child of the window, since the plan makes a thing before what holds it."""

    def __init__(self, window: classic.Tk) -> None:
        self.things: list[tuple] = []
        self.window, self.gap = window, random.randint(1, 6)
        self.set: Any = random.choice([classic, classic, ttk])
        self.growing: set[Widget] = set()
        self.on, self.off = classic.IntVar(window, 1), classic.IntVar(window, 0)

    def leaf(self, kind: str) -> Widget:
        widget = self.make(kind)
        if kind in PANES:
            self.growing.add(widget)
        if kind in ROLES and kind != "link":
            self.things.append((ROLES[kind], widget))
        return widget

    def make(self, kind: str) -> Widget:
        state, chosen = "disabled" if chance(0.08) else "normal", self.on if chance(0.4) else self.off
        if ROLES.get(kind) == "AXButton":
            return self.set.Button(text=title(kind if kind == "button" else "key"), state=state)
        if kind in ("check", "switch"):
            return self.set.Checkbutton(text=words(3), variable=chosen, state=state)
        if kind == "radio":
            return self.set.Radiobutton(text=words(3), variable=chosen, value=1, state=state)
        if kind == "popup":
            menu = self.set.OptionMenu(self.window, self.off, "")
            self.off.set(0)
            menu.configure(textvariable="", text=words())
            return menu
        if kind in ("field", "stepper", "combo"):
            make = {"field": self.set.Entry, "stepper": self.set.Spinbox, "combo": ttk.Combobox}[kind]
            field = make(width=random.randint(5, 25))
            field.insert(0, value())
            return field
        if kind == "slider":
            slider = self.set.Scale(to=100, orient="horizontal")
            slider.set(random.randint(0, 100))
            return slider
        if kind == "text":
            text = classic.Text(width=20, height=4)
            text.insert("end", document())
            return text
        if kind == "list":
            table = classic.Listbox(height=4)
            table.insert("end", *some(words, 0, 9))
            table.selection_set(random.randint(0, 9))
            return table
        if kind == "canvas":
            return classic.Canvas(width=100, height=70, background=colour(30, 255, 50))
        if kind == "progress":
            return ttk.Progressbar(value=random.randint(0, 100))
        return self.set.Label(text=words(9 if kind == "prose" else 3) + ":" * chance(0.3), wraplength=300)

    def space(self) -> Widget:
        return self.set.Frame(width=random.randint(0, 150))

    def box(self, vertical: bool, children: list[Widget], tight: bool = False, holder: Widget = None) -> Widget:
        holder = holder or self.set.Frame()
        for child in children:
            grows = child in self.growing
            place = {"side": "top" if vertical else "left", "fill": "both" if grows else "none", "anchor": "w"}
            child.pack(in_=holder, expand=grows, padx=self.gap, pady=self.gap, **place)
            self.growing |= {holder} if grows else set()
        holder.lower()
        return holder

    def grid(self, rows: list[list[Widget]]) -> Widget:
        holder, sides = self.set.Frame(), random.choice(["w", "ew"])
        for y, row in enumerate(rows):
            for x, child in enumerate(row):
                child.grid(in_=holder, row=y, column=x, sticky=sides, padx=self.gap, pady=self.gap)
        holder.lower()
        return holder

    def frame(self, child: Widget) -> Widget:
        return self.box(True, [child], holder=self.set.LabelFrame(text=words(3)))

    def tabs(self, child: Widget, titles: list[str]) -> Widget:
        """Tk does not say where a notebook's tabs are."""
        return self.frame(child)

    def menus(self, titles: list[str]) -> Widget:
        items = [classic.Menubutton(text=name, underline=0) for name in titles]
        self.things += [("AXMenuBarItem", item) for item in items]
        return self.box(False, items)

    def toolbar(self, children: list[Widget]) -> Widget:
        return self.box(False, children[:8])

    def header(self, left: list[Widget], right: list[Widget]) -> Widget:
        return self.toolbar(left + right)


def draw(path: str) -> tuple[float, list]:
    window = classic.Tk()
    ttk.Style().theme_use(random.choice(["default", "clam", "alt"]))
    for name in ("TkDefaultFont", "TkTextFont") * chance(0.5):
        font.nametofont(name).configure(family=random.choice(FONTS), size=random.randint(9, 12))
    kit = Kit(window)
    if kit.set is classic and chance(0.35):
        window.tk_setPalette(colour(30, 70) if chance(0.7) else colour(225, 250))
    lay_out(kit).pack(fill="both", expand=True)
    window.maxsize(1000, 700)
    window.update()
    window.update()
    subprocess.run(["import", "-silent", "-window", str(window.winfo_id()), path], check=True)
    left, top = window.winfo_rootx(), window.winfo_rooty()
    things = [
        [role, each.winfo_rootx() - left, each.winfo_rooty() - top, each.winfo_width(), each.winfo_height()]
        for role, each in kit.things
        if each.winfo_viewable()
    ]
    window.destroy()
    return 1, things


run("tk", draw)
