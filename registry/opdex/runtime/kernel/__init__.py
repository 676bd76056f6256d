"""Plans, and the primitives that they are made of. This module has what the author of a plan needs."""

from ..data.wrapping import checked_layout
from .argument_rows import number_of
from .arguments import AxisLists, Lists, axis_lists, fill_of, lists_of
from .bodies import CppKernel
from .checks import any_of, axis_named, blame, checked_axis, checked_axis_name, chosen_axes
from .filtering import Combination, correlate, rank_filter
from .functions import Function
from .images import channel_counts, spatial_extents
from .launch import RANDOM_KEY, RANDOM_STREAMS, Native, NativeKernel, PythonKernel, Work, fallible, filled, lower
from .lookup import take
from .move import Border, Join, Move, Outside, flip, join, narrow, transpose, window
from .pixels import mix_colors, normalize_channels
from .plan import (
    Constant,
    Expression,
    Plan,
    Reshape,
    Source,
    along,
    apply,
    broadcast,
    cast,
    computed,
    constant,
    copy,
    fill_as,
    known,
    per_sample,
    promoted,
    reshape,
    retyped,
    where,
)
from .pointwise import Reduction, reduce
from .resampling import Filter, gaussian_filter, resample
from .structs import Member, Struct, dtype_code
from .warping import remap, warp

__all__ = [
    "RANDOM_KEY",
    "RANDOM_STREAMS",
    "AxisLists",
    "Border",
    "Combination",
    "Constant",
    "CppKernel",
    "Expression",
    "Filter",
    "Function",
    "Join",
    "Lists",
    "Member",
    "Move",
    "Native",
    "NativeKernel",
    "Outside",
    "Plan",
    "PythonKernel",
    "Reduction",
    "Reshape",
    "Source",
    "Struct",
    "Work",
    "along",
    "any_of",
    "apply",
    "axis_lists",
    "axis_named",
    "blame",
    "broadcast",
    "cast",
    "channel_counts",
    "checked_axis",
    "checked_axis_name",
    "checked_layout",
    "chosen_axes",
    "computed",
    "constant",
    "copy",
    "correlate",
    "dtype_code",
    "fallible",
    "fill_as",
    "fill_of",
    "filled",
    "flip",
    "gaussian_filter",
    "join",
    "known",
    "lists_of",
    "lower",
    "mix_colors",
    "narrow",
    "normalize_channels",
    "number_of",
    "per_sample",
    "promoted",
    "rank_filter",
    "reduce",
    "remap",
    "resample",
    "reshape",
    "retyped",
    "spatial_extents",
    "take",
    "transpose",
    "warp",
    "where",
    "window",
]
