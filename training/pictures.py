"""Batches of crops from the saved pictures, with what the network should say of each cell."""

import json
import random
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from drawings import with_drawing
from network import CELL, KINDS, MARGIN
from PIL import Image, ImageOps

# Around the window, as tools/ui/vision/model.ts paints it. The edge of a crop is not the edge of a window.
OUTSIDE = (0, 0, 255)
SAME = {
    "AXMenuButton": "AXButton",
    "AXSwitch": "AXCheckBox",
    "AXSecureTextField": "AXTextField",
    "AXTerminal": "AXTextArea",
}
# A tree gives these one name for two looks: a toggle or a switch, and a pop-up with or without a field.
VAGUE = ("AXToggle", "AXPopUpButton")
LIST, UNSURE = -2, -1
MAY_BE_BLANK = (LIST, KINDS.index("AXTextArea"), KINDS.index("AXTextField"))

# A picture at 1x, and a row for each thing in it: its kind, left, top, right and bottom.
Sample = tuple[Image.Image, np.ndarray]
Apps = list[list[Sample]]


def trimmed(picture: Image.Image, box: list[float]) -> list[float]:
    """A checkbox's frame may run on far past its label. This is the part that shows."""
    grey = np.asarray(picture.crop(box).convert("L"), np.int16)
    (inked,) = np.nonzero(np.abs(np.diff(grey)).max(0, initial=0) > 8)
    return (
        [max(box[0], box[0] + inked[0] - 3), box[1], min(box[2], box[0] + inked[-1] + 5), box[3]] if len(inked) else box
    )


def is_blank(picture: Image.Image, box: list[float]) -> bool:
    least, most = picture.crop(box).convert("L").getextrema()
    return most - least < 4


def load(path: Path, from_tree: bool) -> Sample | None:
    """Nothing if the tree tells of controls that the picture plainly lacks, as when a menu was about to open."""
    facts = json.loads(path.read_text())
    picture, things = Image.open(path.with_suffix(".png")).convert("RGB").reduce(int(facts["scale"])), []
    for role, *place in facts["things"]:
        x, y, width, height = (number / facts["scale"] for number in place)
        box = [x, y, x + width, y + height]
        if role == "AXSortButton" or min(width, height) < 6:
            continue
        kind = (
            LIST if role == "AXList" else UNSURE if from_tree and role in VAGUE else KINDS.index(SAME.get(role, role))
        )
        things.append([kind, *(trimmed(picture, box) if role in ("AXCheckBox", "AXRadioButton", "AXLink") else box)])
    shown = [thing for thing in things if thing[0] in MAY_BE_BLANK or not is_blank(picture, thing[1:])]
    if len(shown) < 0.9 * len(things):
        return None
    rows = np.array(shown, np.float32).reshape(-1, 5)
    rows[:, 1:] += MARGIN
    # The largest first, so that a thing inside another has its own cells.
    return picture, rows[np.argsort(-(rows[:, 3:] - rows[:, 1:3]).prod(1))]


def load_all(folder: str, from_tree: bool) -> Apps:
    """Grouped by app, so that one with many dialogs is not drawn more often for that."""
    apps: dict[str, list[Sample]] = {}
    for path in sorted(Path(folder).glob("*.json")):
        if loaded := load(path, from_tree):
            apps.setdefault(path.name.split(".")[0], []).append(loaded)
    return list(apps.values())


def recoloured(picture: Image.Image) -> Image.Image:
    if random.random() < 0.1:
        picture = ImageOps.invert(picture)
    if random.random() < 0.2:
        picture = Image.merge("RGB", random.sample(picture.split(), 3))
    gamma = 1.4 ** random.uniform(-1, 1)
    return picture.point([round(255 * (level / 255) ** gamma) for level in range(256)] * 3)


def shaded(picture: Image.Image, things: np.ndarray) -> Image.Image:
    """Tints the row of one thing with a gradient, as an app that paints its own bars does."""
    _, _, top, _, bottom = random.choice(things) - MARGIN
    levels = np.array(picture, np.float32)
    band = levels[max(0, round(top) - 3) : round(bottom) + 3]
    tints = np.random.uniform(-110, 110, (2, 1)) + np.random.uniform(-25, 25, (2, 3))
    band += np.linspace(*tints, len(band))[:, None]
    return Image.fromarray(levels.clip(0, 255).astype(np.uint8))


def crop(picture: Image.Image, things: np.ndarray, width: int, height: int) -> tuple[Image.Image, Iterable]:
    zoom = 1.35 ** random.uniform(-1, 1) if random.random() < 0.35 else 1
    for _ in range(random.choice([0, 0, 0, 1, 3]) if len(things) else 0):
        picture = shaded(picture, things)
    if random.random() < 0.15:
        picture, things = with_drawing(picture, things, MARGIN)
    whole = ImageOps.expand(recoloured(picture), MARGIN, OUTSIDE)
    size, reach = np.array([width, height]) / zoom, np.array(whole.size)
    focus = random.choice(things)[1:3] if len(things) and random.random() < 0.7 else np.random.rand(2) * reach
    corner = np.clip(focus - np.random.rand(2) * size, 0, np.maximum(reach - size, 0)) - np.random.randint(0, CELL, 2)
    part = Image.new("RGB", tuple(size.round().astype(int)), OUTSIDE)
    part.paste(whole, tuple(-corner.astype(int)))
    boxes = (things[:, 1:] - np.tile(corner.astype(int), 2)) * zoom
    return part.resize((width, height), Image.BILINEAR), zip(things[:, 0], np.clip(boxes, 0, [width, height] * 2))


def truth(things: Iterable, width: int, height: int) -> np.ndarray:
    """For controls and then lists: a weight that is 0 outside and shared among a thing's cells, and four distances."""
    cells = np.zeros((11, height // CELL, width // CELL), np.float32)
    cells[10] = UNSURE
    ys, xs = (np.mgrid[: height // CELL, : width // CELL] + 0.5) * CELL
    for kind, (left, top, right, bottom) in things:
        inside = (slice(round(top / CELL), round(bottom / CELL)), slice(round(left / CELL), round(right / CELL)))
        x, y, first = xs[inside], ys[inside], 5 if kind == LIST else 0
        if x.size:
            distances = np.log(np.stack([x - left, y - top, right - x, bottom - y]) + CELL / 2)
            cells[(slice(first, first + 5), *inside)] = [np.full(x.shape, x.size**-0.6), *distances]
            if kind != LIST:
                cells[(10, *inside)] = kind
    return cells


def batch(real: Apps, invented: list[Sample], real_part: float) -> tuple[np.ndarray, np.ndarray]:
    count, width, height = random.choice([(4, 384, 256), (4, 384, 256), (6, 512, 128), (2, 512, 384)])
    chosen = [random.choice(random.choice(real) if random.random() < real_part else invented) for _ in range(count)]
    crops = [crop(*each, width, height) for each in chosen]
    return np.stack([picture for picture, _ in crops]), np.stack([truth(things, width, height) for _, things in crops])
