"""Random GTK 3 windows, in Debian's themes and in invented ones. It needs a display."""

import random
import sys

import gi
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

gi.require_version("Gtk", "3.0")
from gi.repository import Gtk

THEMES = ["Adwaita"] * 6 + ["Arc", "Breeze", "Greybird", "Materia", "Numix", "Yaru", "HighContrast"]
CENTRE = Gtk.Align.CENTER


def styled(widget: Gtk.Widget, name: str) -> Gtk.Widget:
    widget.get_style_context().add_class(name)
    return widget


class Kit:
    def __init__(self) -> None:
        self.things: list[tuple] = []
        self.gap = random.randint(3, 12)
        symbolic, names = chance(0.6), Gtk.IconTheme.get_default().list_icons("Actions")
        self.icons = sorted(name for name in names if name.endswith("symbolic") == symbolic) or sorted(names)
        self.side, self.style = random.choice([16, 16, 16, 24, 24]), random.choice(["icon"] * 4 + ["beside", "under"])
        self.faded, self.flat = random.choice([0, 0.1, 0.5]), chance(0.7)

    def icon(self, side: int = 16) -> Gtk.Widget:
        return Gtk.Image(icon_name=random.choice(self.icons), pixel_size=side)

    def note(self, role: str, widget: Gtk.Widget) -> Gtk.Widget:
        self.things.append((role, widget))
        return widget

    def leaf(self, kind: str) -> Gtk.Widget:
        widget = self.make(kind)
        if kind in ("list", "text"):
            pane = Gtk.ScrolledWindow(
                expand=True, shadow_type=random.choice([0, 1]), width_request=120, height_request=70
            )
            pane.add(widget)
            widget = pane
        elif kind not in ("canvas", "empty", "separator", "key"):
            widget.set_valign(CENTRE)
            widget.set_sensitive(not chance(self.faded))
        return self.note(ROLES[kind], widget) if kind in ROLES else widget

    def make(self, kind: str) -> Gtk.Widget:
        if kind in ("button", "icon", "key", "flat"):
            text = title(kind) or None
            image = self.icon() if kind == "icon" or (kind == "button" and chance(0.2)) else None
            button = Gtk.Button(label=text, image=image, always_show_image=True, hexpand=kind == "key")
            if kind == "flat":
                button.set_image(Gtk.Image(icon_name="pan-down-symbolic") if chance(0.6) else None)
                button.set_image_position(Gtk.PositionType.RIGHT)
            return styled(
                button, "flat" if kind == "flat" else random.choice(["plain"] * 9 + ["suggested-action", "circular"])
            )
        if kind in ("tool", "glyph"):
            parts = [self.icon(self.side)] + (
                [] if kind == "glyph" or self.style == "icon" or chance(0.3) else [Gtk.Label(label=words(1))]
            )
            inside = self.box(self.style == "under", parts, tight=True)
            inside.set_halign(CENTRE)
            tool = Gtk.ToggleButton(child=inside, active=chance(0.08))
            return styled(styled(tool, "image-button"), "flat" if self.flat else "plain")
        if kind in ("check", "radio"):
            mark = Gtk.CheckButton if kind == "check" else Gtk.RadioButton
            self.first = Gtk.RadioButton()
            return mark(label=words(4), **{"group": self.first} if kind == "radio" else {}, active=chance(0.4))
        if kind == "switch":
            return Gtk.Switch(active=chance(0.5), halign=Gtk.Align.END)
        if kind in ("popup", "combo"):
            box = Gtk.ComboBoxText.new_with_entry() if kind == "combo" else Gtk.ComboBoxText()
            box.append_text(value() if chance(0.3) else words())
            box.set_active(0)
            return box
        if kind == "field":
            field = Gtk.Entry(
                text=value(), placeholder_text=value(), width_chars=random.randint(3, 20), hexpand=chance(0.6)
            )
            field.set_icon_from_icon_name(random.randint(0, 1), random.choice(self.icons) if chance(0.25) else None)
            return field
        if kind in ("stepper", "slider"):
            span = Gtk.Adjustment(value=random.randint(0, 100), upper=100)
            if kind == "stepper":
                return Gtk.SpinButton(adjustment=span, digits=random.choice([0, 0, 2]))
            return Gtk.Scale(adjustment=span, draw_value=chance(0.3), width_request=110)
        if kind == "progress":
            return Gtk.ProgressBar(fraction=random.random(), show_text=chance(0.5))
        if kind == "separator":
            return Gtk.Separator(orientation=Gtk.Orientation.VERTICAL, margin=3)
        if kind == "text":
            text = document()
            return Gtk.TextView(
                buffer=Gtk.TextBuffer(text=text), monospace=chance(0.5), left_margin=random.randint(0, 12)
            )
        if kind == "list":
            return self.table()
        if kind == "link":
            return Gtk.LinkButton(label=words(3), uri="about:blank")
        if kind == "picture":
            return self.icon(random.choice([32, 48, 64]))
        if kind in ("canvas", "empty"):
            parts = [
                self.icon(random.choice([48, 96])),
                styled(Gtk.Label(label=words(3)), "big"),
                Gtk.Label(label=words(7)),
            ]
            inside = self.box(True, [part for part in parts if chance(0.7)])
            inside.set_valign(CENTRE)
            return styled(Gtk.EventBox(child=inside, expand=True), kind)
        text = caption()
        return Gtk.Label(label=words(14) if kind == "prose" else text, use_markup=True, wrap=kind == "prose", xalign=0)

    def table(self) -> Gtk.Widget:
        rows, pictured = random.choice([0, 2, 6, 25]), chance(0.5)
        if chance(0.3):
            table, padding = Gtk.ListBox(), random.randint(3, 12)
            for _ in range(min(rows, 6)):
                parts = [self.icon()] * pictured + [Gtk.Label(label=words(3), margin=padding), self.space()]
                table.add(
                    self.box(False, parts + some(lambda: self.leaf(random.choice(["switch", "icon", "label"])), 0, 1))
                )
            return table
        store = Gtk.ListStore(*[str] * 6)
        for _ in range(rows):
            store.append([random.choice(self.icons), words()] + some(value, 4, 4))
        table = Gtk.TreeView(model=store, headers_visible=chance(0.7), enable_grid_lines=random.choice([0, 0, 0, 3]))
        if pictured:
            table.append_column(Gtk.TreeViewColumn("", Gtk.CellRendererPixbuf(), icon_name=0))
        for at in range(random.randint(1, 5)):
            table.append_column(Gtk.TreeViewColumn(words(), Gtk.CellRendererText(), text=at + 1))
        table.get_selection().select_path(random.randint(0, 9))
        return table

    def space(self) -> Gtk.Widget:
        return Gtk.Box(hexpand=True)

    def box(self, vertical: bool, children: list[Gtk.Widget], tight: bool = False) -> Gtk.Widget:
        linked = not vertical and chance(0.15)
        box = Gtk.Box(orientation=int(vertical), spacing=0 if tight or linked else self.gap)
        box.props.margin = self.gap if vertical and not tight else 0
        for child in children:
            box.add(child)
        return styled(box, "linked" if linked else "plain")

    def grid(self, rows: list[list[Gtk.Widget]]) -> Gtk.Widget:
        gap = random.choice([1, self.gap, self.gap])
        grid = Gtk.Grid(row_spacing=gap, column_spacing=gap)
        for y, row in enumerate(rows):
            for x, child in enumerate(row):
                grid.attach(child, x, y, 1, 1)
        return grid

    def frame(self, child: Gtk.Widget) -> Gtk.Widget:
        return Gtk.Frame(label=words(3), child=child, shadow_type=random.choice([0, 3]))

    def tabs(self, child: Gtk.Widget, titles: list[str]) -> Gtk.Widget:
        tabs, shown = Gtk.Notebook(tab_pos=random.choice([2, 2, 2, 2, 3, 0])), random.randrange(len(titles))
        for at, name in enumerate(titles):
            page = child if at == shown else Gtk.Box()
            page.show()
            tabs.append_page(page, self.note("AXTabButton", Gtk.Label(label=name)))
        tabs.set_current_page(shown)
        return tabs

    def menus(self, titles: list[str]) -> Gtk.Widget:
        bar = Gtk.MenuBar()
        for name in titles:
            bar.add(self.note("AXMenuBarItem", Gtk.MenuItem(label=name)))
        return bar

    def toolbar(self, children: list[Gtk.Widget]) -> Gtk.Widget:
        return styled(self.box(False, children, tight=chance(0.7)), "toolbar")

    def header(self, left: list[Gtk.Widget], right: list[Gtk.Widget]) -> Gtk.Widget:
        bar = styled(Gtk.HeaderBar(title=words(3), subtitle=words(4) if chance(0.3) else None), "titlebar")
        for name in random.choice([["close"], ["close", "maximize", "minimize"]]):
            button = Gtk.Button(image=Gtk.Image(icon_name=f"window-{name}-symbolic"), valign=CENTRE)
            bar.pack_end(self.note("AXButton", styled(styled(button, "titlebutton"), name)))
        for child in left:
            bar.pack_start(child)
        for child in right:
            bar.pack_end(child)
        return bar


def draw(path: str) -> tuple[float, list]:
    dark, css, settings = chance(0.5), Gtk.CssProvider(), Gtk.Settings.get_default().props
    rules = f".big {{ font-size: 20px; font-weight: bold }} .canvas {{ background: {colour(30, 200, 50)} }}"
    if chance(0.2):
        rules += (
            "window, headerbar {{ background: {paper}; color: {ink} }} entry {{ background: {face}; {shape} }}"
            "button:not(.flat) {{ background: {face}; box-shadow: none; font-weight: bold; {shape} }}"
        ).format(**skin(dark))
    css.load_from_data(rules.encode())
    settings.gtk_theme_name, settings.gtk_application_prefer_dark_theme = random.choice(THEMES), dark
    settings.gtk_font_name = f"{random.choice(FONTS)} {random.randint(9, 11)}"
    kit, window = Kit(), Gtk.OffscreenWindow()
    Gtk.StyleContext.add_provider_for_screen(window.get_screen(), css, Gtk.STYLE_PROVIDER_PRIORITY_USER)
    window.add(lay_out(kit))
    window.set_size_request(random.randint(300, 800), random.randint(150, 450))
    window.show_all()
    while Gtk.events_pending():
        Gtk.main_iteration()
    window.get_surface().write_to_png(path)
    scale, things = window.get_scale_factor(), []
    for role, widget in kit.things:
        corner, pane = widget.translate_coordinates(window, 0, 0), widget.get_parent().get_ancestor(Gtk.ScrolledWindow)
        if pane and not is_within(widget, pane):
            continue
        things.append(
            [role, *(scale * n for n in (*corner, widget.get_allocated_width(), widget.get_allocated_height()))]
        )
    Gtk.StyleContext.remove_provider_for_screen(window.get_screen(), css)
    window.destroy()
    return scale, things


def is_within(widget: Gtk.Widget, pane: Gtk.Widget) -> bool:
    x, y = widget.translate_coordinates(pane, widget.get_allocated_width() // 2, widget.get_allocated_height() // 2)
    return x < pane.get_allocated_width() and y < pane.get_allocated_height()


Gtk.Settings.get_default().props.gtk_enable_animations = False
Gtk.Settings.get_default().props.gtk_icon_theme_name = random.Random(sys.argv[2]).choice(ICON_THEMES)
run("gtk", draw)
