"""Turning arrays into pictures. Colors are chosen to read on a light page and on a dark one."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from .values import Array

Size = tuple[int, int]

DENSITY = 2
"""Lines and letters are drawn this much larger than they are shown, to be sharp on a phone."""
DECIBEL_RANGE = 80

_LABEL_COLORS = ("#7c3aed", "#db2777", "#0e7490", "#c2410c", "#15803d", "#1d4ed8", "#a16207", "#be123c")
_WAVE, _SPAN, _BLANK = "#7c7ff2", "#7c7ff240", "#80889622"
_HEAT = np.array([(12, 10, 38), (66, 22, 112), (158, 42, 120), (234, 92, 78), (253, 178, 80), (253, 248, 200)])


def _sized(pixels: Array, size: Size, resample: Image.Resampling) -> Image.Image:
    return Image.fromarray(pixels.astype(np.uint8)).resize(size, resample)


def _dense(size: Size) -> Size:
    return size[0] * DENSITY, size[1] * DENSITY


def _fractions(values: Array) -> Array:
    low, high = float(values.min()), float(values.max())
    return np.asarray((values.astype(float) - low) / (high - low or 1))


def as_levels(frames: Array) -> tuple[Array, str]:
    """Return pixels from 0 to 255 in one, three or four channels, and what was done to get them."""
    notes = []
    if frames.shape[3] not in (1, 3, 4):
        frames, notes = frames[..., :1], ["first channel"]
    low, high = float(frames.min()), float(frames.max())
    if frames.dtype.kind in "bf" and 0 <= low <= high <= 1:
        frames = frames * 255.0
    elif not (low >= 0 and high <= 255 and (frames.dtype == np.uint8 or high > 32)):
        frames = _fractions(frames) * 255
        notes.append(f"values from {low:.3g} to {high:.3g}")
    return np.rint(frames.astype(np.float32)), ", ".join(notes)


def photo(levels: Array, size: Size) -> Image.Image:
    pixels = levels[..., 0] if levels.shape[2] == 1 else levels
    if size[0] >= 2 * levels.shape[1]:  # So few pixels that each is worth seeing.
        return _sized(pixels, _dense(size), Image.Resampling.NEAREST)
    own = levels.shape[1], levels.shape[0]
    return _sized(pixels, min(own, _dense(size)), Image.Resampling.LANCZOS)


def mask(labels: Array, size: Size) -> Image.Image:
    """Paint each label in the color that its box would have, and 0 dark."""
    colors = np.array([Image.new("RGB", (1, 1), color).getpixel((0, 0)) for color in _LABEL_COLORS])
    labels = labels[..., 0].astype(np.int64)
    painted = colors[(labels - 1) % len(colors)] if labels.max() > 1 else np.array((250, 250, 245))
    return _sized(np.where(labels[..., None] == 0, (30, 32, 44), painted), _dense(size), Image.Resampling.NEAREST)


def boxes(
    corners: Array, labels: Array | None, window: Array | None, under: Image.Image | None, size: Size
) -> Image.Image:
    """Draw boxes, which are in fractions of the picture, and dim what lies outside the window."""
    size = _dense(size)
    canvas = under.convert("RGB").resize(size, Image.Resampling.BICUBIC) if under else Image.new("RGBA", size, _BLANK)
    pen, font = ImageDraw.Draw(canvas), ImageFont.load_default(12 * DENSITY)
    for place, box in enumerate(corners):
        label = 1 if labels is None else int(labels[place])
        color, outline = _LABEL_COLORS[(label - 1) % len(_LABEL_COLORS)], _rectangle(box, size)
        pen.rectangle(outline, outline="white", width=3 * DENSITY)
        pen.rectangle(outline, outline=color, width=2 * DENSITY)
        if labels is not None:
            left, top = outline[:2]
            pen.rectangle((left, top, left + font.getlength(str(label)) + 9 * DENSITY, top + 16 * DENSITY), color)
            pen.text((left + 4.5 * DENSITY, top + DENSITY), str(label), "white", font)
    if window is not None:
        shade = Image.new("L", size, 120)
        ImageDraw.Draw(shade).rectangle(_rectangle(window, size), 0)
        canvas.paste("black", mask=shade)
        pen.rectangle(_rectangle(window, size), outline="white", width=DENSITY)
    return canvas


def _rectangle(box: Array, size: Size) -> list[float]:
    corners = np.sort(np.clip(box.reshape(2, 2), 0, 1), axis=0) * (np.array(size) - 1)
    return [float(each) for each in corners.ravel()]


def flow(vectors: Array, longest: float, size: Size) -> Image.Image:
    """Show direction as hue and speed as saturation, under a grid of arrows."""
    motion = (vectors[..., 0] + 1j * vectors[..., 1]) / (longest or 1)
    planes = (np.angle(motion) / (2 * np.pi) % 1, 0.8 * np.abs(motion), np.full(motion.shape, 0.96))
    wheel = Image.merge("HSV", [Image.fromarray((255 * plane).astype(np.uint8)) for plane in planes])
    # Pillow's lines have no smooth edges, so they are drawn larger still.
    canvas = wheel.convert("RGB").resize(_dense(_dense(size)), Image.Resampling.BILINEAR)
    pen, step = ImageDraw.Draw(canvas), 16 * DENSITY**2
    for y in range(step // 2, canvas.height, step):
        for x in range(step // 2, canvas.width, step):
            arrow = 0.8 * step * motion[y * motion.shape[0] // canvas.height, x * motion.shape[1] // canvas.width]
            tip = complex(x, y) + arrow / 2
            for back in (1, 0.3 + 0.2j, 0.3 - 0.2j) if abs(arrow) > step / 8 else ():
                tail = tip - arrow * back
                pen.line((tail.real, tail.imag, tip.real, tip.imag), "#1e202c", DENSITY**2)
    return canvas.reduce(DENSITY)


def spectrogram(values: Array, size: Size, *, as_decibels: bool) -> Image.Image:
    """Show time to the right, frequency upward, and strength as brightness."""
    if as_decibels:
        values = 10 * np.log10(np.maximum(values / (float(values.max()) or 1), 10 ** (-DECIBEL_RANGE / 10)))
    stops = np.linspace(0, 1, len(_HEAT))
    colors = np.stack([np.interp(_fractions(values[::-1]), stops, channel) for channel in _HEAT.T], axis=-1)
    return _sized(colors, size, Image.Resampling.BILINEAR)


def waveform(samples: Array, span: Sequence[float] | None, size: Size) -> Image.Image:
    """Draw a strip for each channel, and shade a span of samples."""
    canvas = Image.new("RGBA", _dense(size))
    pen, strip = ImageDraw.Draw(canvas), canvas.height / samples.shape[1]
    if span:
        left, right = sorted(end * canvas.width / len(samples) for end in span)
        pen.rectangle((left, 0, right, canvas.height), _SPAN)
    starts = np.arange(canvas.width) * len(samples) // canvas.width
    scaled = samples.astype(float) / np.abs(samples.astype(float)).max() * 0.45 * strip
    ends = np.append(starts[1:], len(samples) - 1)
    for channel, heights in enumerate(scaled.T):
        # Each column reaches the first sample of the next, so that the curve has no gaps.
        lows, highs = (each(each.reduceat(heights, starts), heights[ends]) for each in (np.minimum, np.maximum))
        middle = (channel + 0.5) * strip
        for x, (low, high) in enumerate(zip(lows, highs, strict=True)):
            pen.line((x, middle - high - 1, x, middle - low + 1), _WAVE)
    return canvas
