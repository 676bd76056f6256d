"""The manual's page of limits says what the code does."""

import importlib
import re

import pytest

from tests.support import ROOT

# In the order of the page's rows.
CONSTANTS = [
    "opdex.runtime.data.memory:_MAX_BYTES",
    "opdex.runtime.call.layouts:MAX_EMPTY_SPAN",
    "opdex.runtime.execution.prefetch:MAX_DEPTH",
    "opdex.runtime.execution.recovery:MAX_FILLER_TRIES",
    "opdex.runtime.conditionals.paths:MAX_PATHS",
    "opdex.operators.arrays._shared.regions:MAX_COORDINATE",
    "opdex.schema.bases:MAX_SAMPLES_PER_EPOCH",
    "opdex_docgen.commands.shards:MAX_SAMPLES",
    "opdex_docgen.commands.shards:MAX_SHARDS",
    "opdex_docgen.guides.report:_MOST_LISTED['table']",
    "opdex_docgen.guides.report:_MOST_LISTED['json']",
    "opdex.operators._shared.npy:MAX_HEADER_BYTES",
    "opdex.operators._shared.npy:MAX_AXES",
    "opdex.operators._shared.npy:MAX_ELEMENTS",
    "opdex.operators.readers._shared.compressed:MAX_SHARE_OF_FREE_SPACE",
    "opdex.operators.decoders._shared.headers:MAX_PIXELS",
    "opdex.operators.decoders._shared.headers:MAX_JPEG_SCANS",
    "opdex.operators.decoders._shared.png_codec:MAX_SIDE",
    "opdex.operators.images._shared.axes:MAX_EXTENT",
    "opdex.operators.images.gaussian_blur:MAX_WINDOW",
    "opdex.operators.images.multi_paste:MAX_REGIONS",
    "opdex.operators.transforms._shared.maps:MAX_COORDINATES",
    "opdex.runtime.kernel.filtering:MAX_NEIGHBORS",
    "opdex.operators.images.laplacian:MAX_WINDOW",
    "opdex.operators.images.clahe:MAX_TILES",
    "opdex.operators.images._shared.histograms:MAX_PIXELS",
    "opdex.operators.images._shared.windows:MAX_ATTEMPTS",
    "opdex.operators.detection._shared.window_search:MAX_ATTEMPTS",
    "opdex.operators.segmentation.random_object_bbox:MAX_AXES",
    "opdex.operators.readers._shared.coco_masks:MAX_MASK_PIXELS",
    "opdex.operators.audio._shared.waves:MAX_VALUES",
    "opdex.operators.audio._shared.waves:MAX_RATE_RATIO",
    "opdex.operators.audio._shared.fourier:MAX_FFT_SIZE",
    "opdex.operators.audio.mel_filter_bank:MAX_FILTERS",
    "opdex.operators.audio.mfcc:MAX_WEIGHTS",
    "opdex.operators.decoders._shared.video_frames:MAX_SEQUENCE_BYTES",
    "opdex.tfrecord:MAX_FEATURE_VALUES",
    "opdex.operators.readers.caffe2:MAX_LABELS",
    "opdex.operators.decoders.inflate:MAX_RATIO",
    "csrc/formats/spans.h:kMaxKeptFiles",
    "csrc/codecs/jpeg/damage.h:kIntactFileSlots",
    "opdex.runtime.data.memory:MAX_SPARE_BYTES",
    "opdex.runtime.device.streams:_MAX_HELD_BYTES",
    "opdex.runtime.io.reading:_FINGERPRINTED_NAMES",
    "opdex.runtime.cache.memory_store:DEFAULT_SHARE",
    "opdex.runtime.cache.folder_store:DEFAULT_SHARE",
    "opdex.runtime.cache.ledger:_PATIENCE_SECONDS",
    "opdex.schema.validation:MAX_NAME_LENGTH",
    "opdex.schema.shapes:MAX_OPTIONAL_AXES",
    "opdex_docgen.scaffold.names:MAX_LENGTH",
    "opdex_docgen.markup:MAX_DOC_LENGTH",
    "opdex_docgen.markup.rst:MAX_WORD_LENGTH",
    "opdex_docgen.markup.rst:MAX_PROBLEMS",
    "opdex_docgen.lint.rule:MAX_PER_TEXT",
    "opdex_docgen.lint.rules.references:MAX_NAMES",
    "opdex_docgen.calls:_MAX_CALLS",
    "opdex_docgen.diff.shape_walk:MAX_STEPS",
    "opdex_docgen.stubs.cases:MAX_CASES",
    "opdex_docgen.stubs.cases:MAX_REPEATS",
    "opdex_docgen.verify.inputs:MAX_ELEMENTS",
    "opdex_docgen.verify.trial:MAX_VARIED_BYTES",
    "opdex_docgen.verify.declared:MAX_REPEATED_CALLS",
    "opdex_docgen.verify.checks.combinations:MAX_PAIRS",
]
ROWS = re.findall(r"\* - (.*)\n +- (\d.*)", (ROOT / "docs" / "reference" / "limits.rst").read_text())


def value_of(constant):
    place, name = constant.split(":")
    if place.startswith("csrc/"):
        return eval(re.search(rf"{name} = (.*);", (ROOT / place).read_text())[1].replace("LL", ""))
    return eval(name, vars(importlib.import_module(place)))


@pytest.mark.parametrize(("row", "constant"), list(zip(ROWS, CONSTANTS, strict=True)), ids=CONSTANTS)
def test_the_page_gives_the_value_in_the_code(row, constant):
    what, shown = row
    base, power = re.fullmatch(r"([\d,.]+)(?:\\ :sup:`(\d+)`)?", shown).groups("1")
    assert float(base.replace(",", "")) ** int(power) == value_of(constant), what
