import codecs
import json
import os

import numpy as np
import pytest

from opdex import OperatorError, dynamic, fn
from tests.operators.images.pictures import encode
from tests.operators.peers import paired
from tests.runtime.demo import pipeline_of
from tests.support import require


def document(**changes):
    return {
        "images": [
            {"id": 9, "file_name": "a.jpg", "width": 4, "height": 3},
            {"id": 3, "file_name": "b.jpg", "width": 4, "height": 3},
        ],
        "categories": [{"id": 11, "name": "café"}, {"id": 20, "name": "dog"}],
        "annotations": [
            {"image_id": 3, "category_id": 20, "bbox": [0, 0, 2, 2], "segmentation": [[0, 0, 2, 0, 2, 2, 0, 2]]},
            {"image_id": 3, "category_id": 11, "bbox": [1, 1, 3, 1], "iscrowd": 1, "segmentation": RUNS},
        ],
    } | changes


RUNS = {"size": [3, 4], "counts": [4, 1, 2, 1, 2, 1, 1]}


@pytest.fixture
def write(tmp_path):
    def written(content):
        for image in content["images"] if isinstance(content, dict) else document()["images"]:
            (tmp_path / image["file_name"]).write_text(image["file_name"])
        path = tmp_path / "annotations.json"
        path.write_bytes(json.dumps(content).encode() if isinstance(content, dict) else content)
        return {"annotations_file": str(path), "file_root": str(tmp_path)}

    return written


def read(files, **arguments):
    return [
        [output.tolist() for output in sample] for sample in dynamic.readers.COCO(**files, **arguments).next_epoch()
    ]


def random_document(rng):
    ids = rng.permutation(50)[:6].tolist()
    images = [{"id": key, "file_name": f"{key}.jpg", "width": 30 + key, "height": 70 - key} for key in ids]
    annotations = [
        {
            "image_id": int(rng.choice(ids[1:])),
            "category_id": int(rng.choice([20, 11, 15])),
            "bbox": (rng.random(4) * 20).round(2).tolist(),
            "iscrowd": int(rng.random() < 0.2),
            "segmentation": [
                rng.uniform(-5, 70, 2 * rng.integers(3, 9)).round(2).tolist() for _ in range(rng.integers(1, 3))
            ],
        }
        for _ in range(15)
    ]
    return {"images": images, "annotations": annotations, "categories": [{"id": key} for key in (20, 11, 15)]}


@pytest.mark.parametrize("seed", range(18))
def test_outputs_match_dali(write, seed):
    rng = np.random.default_rng(seed)
    content = random_document(rng)
    flags = ("ltrb", "ratio", "skip_empty", "include_iscrowd", "avoid_class_remapping", "image_ids")
    arguments = {name: bool(rng.integers(2)) for name in flags} | {"size_threshold": float(rng.choice([0.1, 4]))}
    arguments |= [{}, {"polygon_masks": True}, {"pixelwise_masks": True, "ratio": False}][seed % 3]
    if seed % 4 == 0:
        arguments["images"] = [content["images"][place]["file_name"] for place in (2, 1, 2, 0)]
    for our, their in paired("readers.coco", batch_size=6, **write(content), **arguments):
        if our.ndim == 3:
            assert (our != their).mean() < 0.01  # DALI's masks stray from the reference that the next test uses.
        else:
            np.testing.assert_allclose(our, their, rtol=1e-6)


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_masks_are_exactly_those_of_the_reference_tools(write, packed):
    reference = require("pycocotools.mask")
    polygons = np.random.default_rng(0).uniform(-5, 70, (100, 1, 10)).round(2).tolist()
    runs = [reference.frPyObjects(polygon, 50, 60)[0] for polygon in polygons]
    shapes = [one | {"counts": one["counts"].decode()} for one in runs] if packed else polygons
    content = document(
        images=[{"id": key, "file_name": "a.jpg", "width": 60, "height": 50} for key in range(100)],
        annotations=[
            {"image_id": key, "category_id": 11, "bbox": [0, 0, 9, 9], "segmentation": shape}
            for key, shape in enumerate(shapes)
        ],
    )
    masks = dynamic.readers.COCO(**write(content), pixelwise_masks=True)(batch_size=100)[3]
    np.testing.assert_array_equal(masks.as_array()[..., 0], [reference.decode(one) for one in runs])


def test_labels_count_from_one_and_reader_meta_gives_the_way_back(write):
    files = write(document())
    pipeline = pipeline_of(*fn.readers.coco(**files, name="coco"))
    _, boxes, labels = pipeline.run()
    assert (labels.tolist(), boxes.shape) == ([[2, 1], []], [(2, 4), (0, 4)])
    meta = pipeline.reader_meta("coco")
    assert (meta["category_ids"], meta["category_names"]) == ({1: 11, 2: 20}, {1: "café", 2: "dog"})
    assert read(files, avoid_class_remapping=True)[0][2] == [20, 11]


@pytest.mark.parametrize("counts", [RUNS["counts"], "412000O"])
def test_polygons_and_both_kinds_of_runs_are_painted(write, counts):
    content = document()
    content["annotations"][1]["segmentation"] = RUNS | {"counts": counts}
    mask = np.array(read(write(content), pixelwise_masks=True)[0][3])
    assert mask[..., 0].tolist() == [[2, 2, 0, 0], [2, 2, 1, 1], [0, 0, 0, 0]]


def test_files_as_other_tools_write_them_read_the_same(write):
    clean = read(write(document()), polygon_masks=True, image_ids=True)
    odd = document(info={"year": 2027})
    odd["images"][1] |= {"id": "3", "width": 4.0}
    odd["annotations"][0] |= {"bbox": ["0", "0", "2.0", "2"], "iscrowd": None, "segmentation": [0, 0, 2, 0, 2, 2, 0, 2]}
    odd["annotations"][1] |= {"category_id": "11", "iscrowd": True, "image_id": 3.0}
    odd["annotations"].append({"image_id": 77, "category_id": 11, "bbox": [0, 0, 1, 1]})
    text = codecs.BOM_UTF8 + json.dumps(odd, indent=1, ensure_ascii=False).replace("\n", "\r\n").encode()
    assert read(write(text), polygon_masks=True, image_ids=True) == clean


def test_a_test_set_without_annotations_and_large_ids_are_read(write):
    samples = read(write({"images": [{"id": 2**40, "file_name": "a.jpg"}]}), image_ids=True)
    assert samples == [[list(b"a.jpg"), [], [], [2**40]]]


def test_an_id_of_over_64_bits_is_refused_with_the_file(write):
    with pytest.raises(OperatorError, match=r"\.json: the label 9{19} does not fit"):
        read(write({"images": [{"id": 10**19 - 1, "file_name": "a.jpg"}]}), image_ids=True)


def annotated(**changes):
    return document(annotations=[document()["annotations"][1] | changes])


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        (b'{"images": [', {}, "annotations.json is not COCO annotations"),
        (annotated(bbox=[1, 2]), {}, "bbox of image 3 has 2 numbers"),
        (annotated(category_id=5), {}, "category_id 5"),
        (annotated(image_id=5), {}, "no annotation belongs"),
        (annotated(segmentation=[[1, 2, 3]]), {"polygon_masks": True}, "in pairs"),
        (annotated(segmentation=RUNS | {"counts": [99]}), {"pixelwise_masks": True}, "b.jpg: .*99 pixels"),
        (document(categories=[{"id": 1}, {"id": 1}]), {}, "two categories have the id 1"),
        (document(), {"images": ["b.jpeg"]}, "Did you mean 'b.jpg'"),
        (document(), {"polygon_masks": True, "pixelwise_masks": True}, "not both"),
        ({"images": [{"id": 1, "file_name": "a.jpg"}]}, {"ratio": True}, "no width"),
        (
            {"images": [{"id": 1, "file_name": "a.jpg", "width": 10**6, "height": 10**6}]},
            {"pixelwise_masks": True},
            "limit",
        ),
    ],
)
def test_bad_annotations_are_explained(write, content, arguments, message):
    with pytest.raises(ValueError, match=message):
        read(write(content), **arguments)


@pytest.mark.parametrize(
    ("image", "annotation"),
    [
        ({"width": None, "height": None}, {}),
        ({"width": 4.0, "height": "3"}, {"iscrowd": 0.0, "category_id": 20.0}),
        ({"license": float("inf")}, {"area": float("nan"), "iscrowd": None}),
        ({}, {"bbox": []}),
        ({}, {"bbox": None}),
        ({}, {"bbox": [float("nan")] * 4}),
    ],
)
def test_values_that_pycocotools_takes_are_read(write, image, annotation):
    content = document()
    content["images"][1] |= image
    content["annotations"][0] |= annotation
    assert read(write(content), include_iscrowd=False) == read(write(document()), include_iscrowd=False)


def test_an_object_without_a_box_gets_that_of_its_mask_as_in_pycocotools(write):
    masks = require("pycocotools.mask")
    for pixels in np.random.default_rng(0).random((20, 3, 4)) < 0.2:
        runs = masks.encode(np.asfortranarray(pixels, np.uint8))
        content = annotated(bbox=[], segmentation=runs | {"counts": runs["counts"].decode()})
        assert read(write(content))[0][1] == [masks.toBbox(runs).tolist()] * bool(pixels.any())


@pytest.mark.parametrize("root", ["", "val2017"])
def test_lvis_names_its_images_by_their_addresses(tmp_path, root):
    (tmp_path / "val2017").mkdir()
    (tmp_path / "val2017/7.jpg").write_text("7")
    image = {"id": 7, "coco_url": "http://images.example/val2017/7.jpg"}
    (tmp_path / "lvis.json").write_text(json.dumps({"images": [image]}))
    assert read({"annotations_file": tmp_path / "lvis.json", "file_root": tmp_path / root}) == [[[ord("7")], [], []]]


@pytest.mark.parametrize("orientation", [5, 6, 8])
@pytest.mark.parametrize("size", [(4, 3), (3, 4)])
def test_a_turned_photo_agrees_with_its_mask_whichever_size_is_listed(write, tmp_path, orientation, size):
    files = write(
        document(images=[{"id": 3, "file_name": "b.jpg", "width": size[0], "height": size[1]}], annotations=[])
    )
    encode(np.zeros((3, 4, 3), np.uint8), orientation=orientation).tofile(tmp_path / "b.jpg")
    encoded, _, _, mask = dynamic.readers.COCO(**files, pixelwise_masks=True)()
    assert dynamic.decoders.image(encoded).shape[:2] == mask.shape[:2] == size[::-1]


@pytest.mark.parametrize(("format", "orientation", "shape"), [("PNG", 6, (3, 4)), ("JPEG", None, (4, 3))])
def test_an_image_that_lies_across_its_mask_is_otherwise_refused(write, tmp_path, format, orientation, shape):
    files = write(document(images=[{"id": 3, "file_name": f"b.{format}", "width": 4, "height": 3}]))
    encode(np.zeros(shape, np.uint8), format, orientation).tofile(tmp_path / f"b.{format}")
    with pytest.raises(OperatorError, match=rf"b\.{format}: .*image of 4 by 3, but upright it is 3 by 4"):
        read(files, pixelwise_masks=True)


def test_crowd_flags_come_last_and_go_with_their_objects(write):
    assert [sample[-1] for sample in read(write(document()), crowd_flags=True, image_ids=True)] == [[0, 1], []]


def test_the_old_masks_count_coordinates(write):
    with pytest.warns(DeprecationWarning, match="polygon_masks"):
        assert read(write(document()), masks=True)[0][3] == [[0, 0, 8]]


def save(files, folder, **arguments):
    return read(files, save_preprocessed_annotations=True, save_preprocessed_annotations_dir=folder, **arguments)


@pytest.mark.parametrize("outputs", [{"polygon_masks": True}, {"pixelwise_masks": True, "crowd_flags": True}])
def test_preprocessed_annotations_keep_their_arguments_and_outlive_their_source(write, tmp_path, outputs):
    expected = save(write(document()), tmp_path / "saved", ltrb=True, ratio=True, skip_empty=True, **outputs)
    (tmp_path / "annotations.json").unlink()
    assert read({"preprocessed_annotations": tmp_path / "saved"}, **outputs) == expected
    with pytest.raises((ValueError, OperatorError), match="saved with other arguments"):
        read({"preprocessed_annotations": tmp_path / "saved"}, ltrb=False)


def test_preprocessed_annotations_follow_a_change_of_the_same_size_and_time(write, tmp_path):
    files, source = write(document()), tmp_path / "annotations.json"
    before, stamp = save(files, tmp_path, ltrb=True), source.stat()
    source.write_text(source.read_text().replace("[0, 0, 2, 2]", "[1, 0, 2, 2]"))
    os.utime(source, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert read({"preprocessed_annotations": tmp_path}) == read(files, ltrb=True) != before
    assert read({"preprocessed_annotations": tmp_path}, ltrb=False) == read(files)


def test_saving_annotations_replaces_only_its_own_file(write, tmp_path):
    files, saved = write(document()), tmp_path / "opdex-coco.index"
    save(files, tmp_path)
    assert save(files, tmp_path, ltrb=True) == read({"preprocessed_annotations": tmp_path})
    saved.write_text("notes")
    with pytest.raises(Exception, match="was not written by opdex"):
        save(files, tmp_path)
    assert saved.read_text() == "notes"


def test_missing_or_damaged_preprocessed_annotations_are_refused(write, tmp_path):
    with pytest.raises((ValueError, OperatorError), match="DALI's own files are not read"):
        read({"preprocessed_annotations": tmp_path})
    save(write(document()), tmp_path)
    saved = tmp_path / "opdex-coco.index"
    saved.write_bytes(saved.read_bytes().replace(b"a.jpg", b"b.jpg"))
    with pytest.raises((ValueError, OperatorError), match="is damaged"):
        read({"preprocessed_annotations": tmp_path})


@pytest.mark.parametrize(
    ("place", "message"), [({"bbox": [1e39, 0, 1, 1]}, "out of range"), ({"segmentation": [[1e39, 0]]}, "float32")]
)
def test_coordinates_that_would_become_infinite_are_refused(write, place, message):
    files = write(document(annotations=[{"image_id": 3, "category_id": 20, "bbox": [0, 0, 1, 1]} | place]))
    with pytest.raises(OperatorError, match=rf"annotations\.json: .*{message}"):
        read(files, polygon_masks=True)
