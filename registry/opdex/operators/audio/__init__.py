"""Decoding and resampling sound, and turning it into spectral features."""

from . import decibels, decoder, mel, nonsilence, resample, spectrogram  # noqa: F401
