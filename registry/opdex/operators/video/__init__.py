"""Reading sequences of frames from video files, and finding the motion in them."""

from . import optical_flow, reader  # noqa: F401
