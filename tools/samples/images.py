"""Paints the sample pictures in samples/images/. Run it with `python -m tools.samples.images`."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

FOLDER = Path(__file__).parents[2] / "registry" / "opdex" / "samples" / "images"
SIZES = [(320, 240), (300, 200), (240, 300), (280, 240)]
OVERSAMPLING = 3
Color = tuple[int, int, int]
# The zenith, the horizon and the sun: at noon, sunset, dawn and dusk.
SKIES: list[tuple[Color, Color, Color]] = [
    ((58, 134, 214), (205, 232, 245), (255, 247, 205)),
    ((74, 66, 142), (255, 176, 112), (255, 236, 170)),
    ((96, 168, 204), (255, 222, 196), (255, 252, 230)),
    ((28, 48, 104), (226, 132, 144), (255, 222, 190)),
]
PAINTS: list[Color] = [(226, 62, 57), (255, 196, 61), (27, 154, 170), (240, 128, 48), (134, 76, 180)]
CREAM = (253, 248, 236)


def mix(first: Color, second: Color, share: float) -> Color:
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(first, second, strict=True))
    return red, green, blue


class Canvas:
    """A sky to paint on. Places are shares of the width and the height, and lengths are shares of the shorter side."""

    def __init__(self, size: tuple[int, int], variant: int, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.variant = variant
        self.width, self.height = (OVERSAMPLING * extent for extent in size)
        self.zenith, self.horizon, sun = SKIES[variant % len(SKIES)]
        y, x = np.mgrid[: self.height, : self.width]
        share = np.minimum(y / (0.68 * self.height), 1)[..., None]
        sky = np.array(self.zenith) * (1 - share) + np.array(self.horizon) * share
        distance = np.hypot(x - self.width * 0.8, y - self.height * (0.2 + 0.2 * (variant % 2))) / self.height
        glow = np.where(distance < 0.06, 1, 0.6 * np.exp(-distance * 7))[..., None]
        self.image = Image.fromarray((sky * (1 - glow) + np.array(sun) * glow).astype(np.uint8))
        self.draw = ImageDraw.Draw(self.image)
        self.clouds()

    def shape(self, x: float, y: float, length: float, points: np.ndarray | list, color: Color) -> None:
        scaled = np.array(points) * length * min(self.width, self.height) + (x * self.width, y * self.height)
        self.draw.polygon(scaled.ravel().tolist(), fill=color)

    def clouds(self) -> None:
        mask = Image.new("L", self.image.size)
        for x, y in self.rng.uniform((0, 0.08), (1, 0.4), (4, 2)) * self.image.size:
            for dx, dy, radius in self.rng.uniform((-0.1, -0.01, 0.02), (0.1, 0.01, 0.04), (7, 3)) * self.width:
                ImageDraw.Draw(mask).ellipse((x + dx - 2 * radius, y + dy - radius, x + dx + 2 * radius, y + dy), 150)
        self.image.paste(mix(self.horizon, CREAM, 0.7), mask=mask.filter(ImageFilter.GaussianBlur(4)))

    def ridge(self, level: float, height: float, roughness: float, color: Color) -> np.ndarray:
        """Paint a range of hills, and return the row of its crest in each column."""
        x = np.arange(self.width + 1)
        crest = self.height * level + sum(
            np.interp(x, np.linspace(0, self.width, 2**octave + 1), self.rng.uniform(-1, 1, 2**octave + 1))
            * (self.height * height * roughness ** (octave - 2))
            for octave in range(2, 8)
        )
        self.draw.polygon([(0, self.height), *zip(x, crest, strict=True), self.image.size], fill=color)
        return crest

    def fir(self, x: float, y: float, length: float, color: Color) -> None:
        for tier in range(4):
            top, half = -1 + 0.2 * tier, 0.12 + 0.05 * tier
            self.shape(x, y, length, [(0, top), (half, top + 0.42), (-half, top + 0.42)], color)

    def balloon(self, x: float, y: float, length: float, paint: Color) -> None:
        angle = np.linspace(0, 0.72 * np.pi, 40)
        across, down = np.append(np.sin(angle), 0.2), np.append(-np.cos(angle), 1.25)
        edges = np.sin(np.linspace(-np.pi / 2, np.pi / 2, 8))
        for gore in range(7):
            outline = np.vstack([np.c_[across * edges[gore], down], np.c_[across * edges[gore + 1], down][::-1]])
            self.shape(x, y, length, outline, mix(CREAM if gore % 2 else paint, self.zenith, 0.04 * (6 - gore)))
        for side in (-1, 1):
            rope = np.array([(0.2, 1.25), (0.17, 1.25), (0.11, 1.5), (0.14, 1.5)]) * (side, 1)
            self.shape(x, y, length, rope, (70, 50, 40))
        self.shape(x, y, length, [(-0.16, 1.48), (0.16, 1.48), (0.13, 1.7), (-0.13, 1.7)], (132, 86, 50))

    def boat(self, x: float, y: float, length: float, paint: Color) -> None:
        self.shape(x, y, length, [(-0.4, 0.1), (0.36, 0.1), (0.2, 0.17), (-0.3, 0.17)], mix(self.zenith, paint, 0.2))
        self.shape(x, y, length, [(-0.012, 0), (0.012, 0), (0.008, -1.04), (-0.008, -1.04)], (70, 50, 40))
        self.shape(x, y, length, [(-0.03, -0.98), (-0.03, -0.1), (-0.48, -0.1), (-0.3, -0.55)], CREAM)
        self.shape(x, y, length, [(0.03, -0.88), (0.27, -0.5), (0.44, -0.08), (0.03, -0.12)], paint)
        self.shape(x, y, length, [(0, -1.04), (-0.14, -1.0), (0, -0.97)], PAINTS[1])
        self.shape(x, y, length, [(-0.5, -0.03), (0.54, -0.05), (0.36, 0.1), (-0.42, 0.1)], (38, 44, 66))


def balloons(canvas: Canvas) -> None:
    for layer in range(3):
        crest = canvas.ridge(0.7 + 0.1 * layer, 0.05, 0.4, mix(canvas.horizon, (46, 122, 72), 0.4 + 0.3 * layer))
    for x in canvas.rng.integers(0, canvas.width, 7):
        canvas.fir(x / canvas.width, crest[x] / canvas.height + 0.03, canvas.rng.uniform(0.1, 0.18), (24, 78, 56))
    for number, (x, y, length) in enumerate([(0.42, 0.36, 0.22), (0.76, 0.5, 0.09), (0.12, 0.2, 0.06)]):
        canvas.balloon(x, y, length, PAINTS[(canvas.variant + number) % len(PAINTS)])


def boats(canvas: Canvas) -> None:
    canvas.ridge(0.6, 0.06, 0.45, mix(canvas.horizon, canvas.zenith, 0.55))
    for row in range(int(0.64 * canvas.height), canvas.height):
        water = mix(mix(canvas.horizon, canvas.zenith, 0.6), (12, 70, 120), (row / canvas.height - 0.64) / 0.36)
        canvas.draw.line((0, row, canvas.width, row), water)
    for x, y in canvas.rng.uniform((0, 0.66), (1, 1), (70, 2)):
        ripple = [(-1, 0), (0, -0.06), (1, 0), (0, 0.04)]
        canvas.shape(x, y, 0.25 * (y - 0.58), ripple, mix(canvas.zenith, canvas.horizon, 0.6))
    canvas.boat(0.82, 0.69, 0.2, PAINTS[(canvas.variant + 1) % len(PAINTS)])
    canvas.boat(0.42, 0.8, 0.62, PAINTS[canvas.variant % len(PAINTS)])


def mountains(canvas: Canvas) -> None:
    for layer in range(4):
        color = mix(mix(canvas.horizon, canvas.zenith, 0.5), (20, 62, 74), 0.08 + 0.26 * layer)
        crest = canvas.ridge(0.42 + 0.14 * layer, 0.18 - 0.045 * layer, 0.5, color)
    for x in canvas.rng.integers(0, canvas.width, 16):
        canvas.fir(x / canvas.width, crest[x] / canvas.height + 0.12, canvas.rng.uniform(0.18, 0.36), (12, 42, 44))
    canvas.shape(0.3, 0.93, 0.09, [(-1, 0), (-1, -1), (0, -1.7), (1, -1), (1, 0)], PAINTS[0])
    canvas.shape(0.3, 0.93, 0.09, [(-1.25, -0.9), (0, -1.95), (1.25, -0.9), (0, -1.65)], CREAM)
    canvas.shape(0.3, 0.93, 0.09, [(-0.3, -0.35), (-0.3, -0.9), (0.3, -0.9), (0.3, -0.35)], PAINTS[1])


SCENES = (balloons, boats, mountains)


def painted(scene: int, variant: int, size: tuple[int, int]) -> Image.Image:
    canvas = Canvas(size, variant, seed=100 * scene + variant)
    SCENES[scene](canvas)
    return canvas.image.reduce(OVERSAMPLING)


def main() -> None:
    for number, scene in enumerate(SCENES):
        (FOLDER / scene.__name__).mkdir(parents=True, exist_ok=True)
        for variant, size in enumerate(SIZES):
            painted(number, variant, size).save(FOLDER / scene.__name__ / f"{variant}.jpg", quality=88, optimize=True)


if __name__ == "__main__":
    main()
