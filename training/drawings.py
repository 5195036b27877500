"""What apps paint that is no control: boards, cards, plots and pictures."""

import random

import numpy as np
from PIL import Image, ImageDraw, ImageFont

# Shapes are drawn this many times too large and shrunk, which smooths their edges.
FINE = 2
LEAST_SIDE = 72


def hue() -> tuple[int, ...]:
    grey, spread = random.randint(0, 255), random.choice([10, 70, 160, 160])
    return tuple(min(255, max(0, grey + random.randint(-spread, spread))) for _ in range(3))


def texture(size: tuple[int, int]) -> Image.Image:
    grain = random.choice([2, 2, 6, 20, 80])
    levels = np.random.normal(hue(), random.choice([4, 12, 50]), (grain, random.choice([1, grain]), 3))
    return Image.fromarray(levels.clip(0, 255).astype(np.uint8)).resize(size, Image.BICUBIC)


def board(pen: ImageDraw.ImageDraw, width: int, height: int) -> None:
    side, colours = random.randint(18, 70) * FINE, [hue() for _ in range(random.randint(2, 6))]
    tall = int(side * random.choice([1, 1, 1.45]))
    step, gap = tall // random.choice([1, 1, 1, 4]), random.randint(0, side // 6)
    rounding, filled, line = random.choice([0, side // 10, side, side]), random.uniform(0.2, 1.3), hue()
    ruled, marks = random.random() < 0.5, random.choice(["", "", "123456789", "AKQJXO"])
    font = ImageFont.load_default(side // 2)
    for y in range(random.randint(0, side), height - tall, step):
        for x in range(side // 3, width - side, side):
            if ruled:
                pen.rectangle((x, y, x + side, y + step), outline=line, width=FINE)
            if random.random() < filled:
                box = (x + gap, y + gap, x + side - gap, y + tall - gap)
                pen.rounded_rectangle(box, rounding, random.choice(colours), line, FINE)
                pen.text((x + side // 3, y + side // 5), random.choice(marks or " "), line, font)


def hatching(pen: ImageDraw.ImageDraw, width: int, height: int) -> None:
    step, line = random.randint(3, 24) * FINE, hue()
    for slant in random.choice([[height], [height, -height], [0]]):
        for x in range(-height, width + height, step):
            pen.line((x, 0, x + slant, height), line, FINE)
    for y in range(0, height * (slant == 0), step):
        pen.line((0, y, width, y), line, FINE)


def scribble(pen: ImageDraw.ImageDraw, width: int, height: int) -> None:
    for _ in range(random.randint(1, 25)):
        corner = np.random.rand(2) * (width, height)
        points = (corner + np.random.normal(0, random.choice([12, 40, 150]), (random.randint(3, 9), 2))).tolist()
        shape = random.choice(["patch", "line", "ball", "number"])
        if shape == "patch":
            pen.polygon(points, hue(), hue())
        elif shape == "line":
            pen.line(sorted(points), hue(), random.randint(1, 3) * FINE)
        elif shape == "ball":
            pen.circle(points[0], random.randint(4, 40) * FINE, hue(), hue(), FINE)
        else:
            pen.text(points[0], str(random.randint(0, 999)), hue(), font_size=random.randint(9, 30) * FINE)


def with_drawing(picture: Image.Image, things: np.ndarray, margin: int) -> tuple[Image.Image, np.ndarray]:
    """Paints over a part of the window, and drops the things under it. It cuts through none."""
    for _ in range(20):
        (left, right), (top, bottom) = (
            sorted(np.random.randint(-40, side + 40, 2).clip(0, side)) for side in picture.size
        )
        place, size = np.array([left, top, right, bottom]) + margin, (int(right - left), int(bottom - top))
        touched = (things[:, 3:] > place[:2]).all(1) & (things[:, 1:3] < place[2:]).all(1)
        covered = (things[:, 1:3] >= place[:2]).all(1) & (things[:, 3:] <= place[2:]).all(1)
        if min(size) < LEAST_SIDE or max(size) > 800 or (touched != covered).any():
            continue
        large = (size[0] * FINE, size[1] * FINE)
        drawing = texture(large) if random.random() < 0.5 else Image.new("RGB", large, hue())
        random.choice([board, board, scribble, hatching])(ImageDraw.Draw(drawing), *large)
        picture = picture.copy()
        picture.paste(drawing.reduce(FINE), (int(left), int(top)))
        return picture, things[~covered]
    return picture, things
