// Draws the plan that the controls pick. Every plan was computed when the page was built: see figures.py.
"use strict";

for (const form of document.querySelectorAll("form.opdex-explorer")) {
  const plans = JSON.parse(form.querySelector("script").textContent);
  const picture = form.querySelector(".opdex-explored");
  const outcome = form.querySelector(".opdex-outcome");

  const element = (style, ...children) => {
    const made = document.createElement("div");
    made.className = style;
    made.append(...children);
    return made;
  };
  const row = (label, batches) => element("opdex-row", element("opdex-label", label), element("opdex-steps", ...batches));
  const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

  const draw = () => {
    const plan = plans[[...form.elements].map((control) => control.value).join("/")];
    const isRefused = typeof plan === "string";
    outcome.classList.toggle("opdex-refused", isRefused);
    if (isRefused) {
      picture.replaceChildren();
      outcome.textContent = `Refused: ${plan}`;
      return;
    }
    const [shards, leftOut, [steps, read, fillers]] = plan;
    const owner = (sample) => shards.findIndex((batches) => batches.flat().includes(sample));
    const cell = (value) => {
      const sample = value < 0 ? ~value : value;
      return element(`opdex-cell opdex-shard-${owner(sample)}${value < 0 ? " opdex-filler" : ""}`, sample);
    };
    const tray = (batch) => element("opdex-tray", ...batch.map(cell));
    picture.style.setProperty("--opdex-places", form.elements.batch.value);
    picture.replaceChildren(...shards.map((batches, id) => row(`shard_id ${id}`, batches.map(tray))));
    if (leftOut.length) {
      picture.append(row("left out", leftOut.map((sample) => element("opdex-cell opdex-left-out", sample))));
    }
    outcome.textContent =
      `len(iterator) is ${steps}. ${counted(read, "sample")} read once, ` +
      `${counted(fillers, "filler")}, ${leftOut.length} left out.`;
  };

  form.addEventListener("change", draw);
  // A browser may restore the controls after the script has run.
  window.addEventListener("pageshow", draw);
  draw();
}
