"""Affine maps as arrays: an N by N + 1 matrix for each sample or frame."""

import functools
import math
from typing import Any

import numpy as np

from opdex.runtime import Batch, kernel
from opdex.runtime.data.batch import are_alike
from opdex.runtime.data.memory import Float64s
from opdex.runtime.kernel import Plan
from opdex.runtime.kernel.argument_rows import Frames, spread_over_axes
from opdex.schema import Input, Operator, Output, arg

MAX_COORDINATES = 64
AXES = {"N": "coordinates of a point", "K": "columns: one more than the rows"}


class Transform(Operator):
    axes = AXES
    matrix = Input(
        "An earlier transform, which is applied first. With the layout ``F**`` it has a matrix for each frame.",
        dtype="float32",
        shape="F? N K",
        optional=True,
    )
    reverse_order: bool = arg("Apply `matrix` last, not first.", default=False)
    transform = Output(
        "The matrix ``[M T]`` of the map ``M @ point + T``, as `warp_affine` and `coord_transform` take it. There is "
        "one for each frame if `matrix` or an argument has frames.",
        dtype="float32",
        shape="...",
    )


def center_argument() -> Any:
    doc = "The point (x, y) or (x, y, z) that stays in place. Left out, it is the origin."
    return arg(doc, default=None, per_frame=True)


def frames_of(op: Operator, *matrices: Batch | None) -> Frames:
    return Frames(op.context, None, *[_labelled(each) for each in matrices if each is not None])


def _labelled(matrices: Batch) -> Batch:
    return matrices.with_layout("F**") if matrices.ndim == 3 else matrices


def maps_of(frames: Frames, subject: str, matrices: Batch) -> Float64s:
    rows, columns = matrices.shapes[0].tolist()[-2:]
    if columns != rows + 1 or not are_alike(matrices.shapes[:, -2:]):
        shapes = " and ".join(map(str, sorted({shape[-2:] for shape in map(tuple, matrices.shapes.tolist())})))
        raise ValueError(f"{subject} must hold matrices of one size, with one more column than rows, not {shapes}.")
    values = frames.rows_of(subject, _labelled(matrices))
    return values.reshape(len(values), rows, columns)


@functools.cache
def identity(count: int) -> Float64s:
    """Every caller gets the same array, so do not write to it."""
    if not 1 <= count <= MAX_COORDINATES:
        raise ValueError(f"a transform is for points of 1 to {MAX_COORDINATES} coordinates, not {count}.")
    return np.eye(count)


def affine(linear: Float64s, offsets: Float64s | float) -> Float64s:
    maps = np.empty((*linear.shape[:2], linear.shape[2] + 1))
    maps[..., :-1], maps[..., -1] = linear, offsets
    return maps


def about_center(op: Operator, frames: Frames, linear: Float64s) -> Float64s:
    """Return the maps that leave the argument `center` in place."""
    if "center" not in op.context.given:
        return affine(linear, 0)
    center = spread_over_axes("center", frames.column("center"), linear.shape[1])
    return affine(linear, center - (linear @ center[..., None])[..., 0])


def chained(first: Float64s, second: Float64s) -> Float64s:
    if first.shape[1] != second.shape[1]:
        raise ValueError(f"a transform of {first.shape[1]} coordinates cannot be joined with one of {second.shape[1]}.")
    maps = second[..., :-1] @ first
    maps[..., -1] += second[..., -1]
    return maps


@np.errstate(over="ignore")
def as_plan(frames: Frames, maps: Float64s) -> Plan:
    """Return the maps in float32, with an axis F if there is one for each frame."""
    if frames.counts is None:
        return kernel.per_sample(maps, np.float32).with_layout("**")
    shapes = np.array([maps.shape]).repeat(len(frames.counts), axis=0)
    shapes[:, 0] = frames.counts
    offsets = (frames.counts.cumsum() - frames.counts) * math.prod(maps.shape[1:])
    return kernel.known(Batch.from_buffer(maps.astype(np.float32).ravel(), shapes, offsets, "F**"))


def joined(op: Transform, frames: Frames, maps: Float64s, matrix: Batch | None) -> Plan:
    """Return an operator's own maps, joined with those of its input."""
    if matrix is not None:
        given = maps_of(frames, "input 'matrix'", matrix)
        maps = chained(maps, given) if op.reverse_order else chained(given, maps)
    return as_plan(frames, maps)
