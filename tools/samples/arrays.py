"""Write the sample arrays and text files: `python -m tools.samples.arrays`."""

import numpy as np

from opdex.examples import SAMPLES

NOTES = {"cats/call.txt": "meow", "cats/rest.txt": "purr", "dogs/bark.txt": "woof"}


def main() -> None:
    (SAMPLES / "arrays").mkdir(exist_ok=True)
    for number in range(10):
        np.save(SAMPLES / f"arrays/{number}.npy", np.arange(12, dtype=np.int16).reshape(3, 4) + 100 * number)
    for name, text in NOTES.items():
        path = SAMPLES / "notes" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    (SAMPLES / "notes/loudness.lst").write_text("cats/call.txt 0.5\ncats/rest.txt -1.25\ndogs/bark.txt 3\n")


if __name__ == "__main__":
    main()
