"use strict";

(() => {
  const { dataset } = document.documentElement;

  // Without this, a reader who has not chosen a mode first gets a flash of the light one.
  if (!["light", "dark"].includes(dataset.mode)) {
    dataset.mode = "auto";
    dataset.theme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  }

  // Results are relative to the site's root. The parent theme mends them in its dialog, but not a lone one.
  addEventListener("DOMContentLoaded", () => {
    const dialog = document.getElementById("pst-search-dialog");
    if (!dialog) return;
    new MutationObserver(() => {
      for (const link of dialog.querySelectorAll(".search a")) {
        const address = link.getAttribute("href");
        if (!address.startsWith(dataset.content_root)) link.href = dataset.content_root + address;
      }
    }).observe(dialog, { childList: true, subtree: true });
  });
})();
