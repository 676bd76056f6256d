"use strict";

/* Tabs for signatures, and a filter and sorting for tables. Without this script, everything is shown in full. */
(() => {
  const DEVICES = { cpu: "CPU", gpu: "GPU", mixed: "Mixed" };
  const MIN_ROWS_TO_FILTER = 6;
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const collator = new Intl.Collator("en", { numeric: true });

  document.documentElement.classList.add("opdex-js");

  // A page that is opened from disk may not fetch the pages that a search finds, to quote from them.
  if (location.protocol === "file:" && typeof DOCUMENTATION_OPTIONS === "object") {
    DOCUMENTATION_OPTIONS.SHOW_SEARCH_SUMMARY = false;
  }

  const apiOf = (panel) => panel.querySelector(".opdex-api-name")?.textContent;

  function showApi(api) {
    for (const tabs of document.querySelectorAll(".opdex-signatures")) {
      const panels = [...tabs.querySelectorAll(".opdex-api")];
      const chosen = panels.find((panel) => apiOf(panel) === api) ?? panels[0];
      panels.forEach((panel) => panel.classList.toggle("opdex-chosen", panel === chosen));
      tabs.querySelectorAll("[role=tab]").forEach((tab, index) => {
        tab.setAttribute("aria-selected", panels[index] === chosen);
        tab.tabIndex = panels[index] === chosen ? 0 : -1;
      });
    }
  }

  function addTabs(tabs) {
    const bar = make("div", { className: "opdex-tab-bar", role: "tablist" });
    for (const panel of tabs.querySelectorAll(".opdex-api:has(.opdex-api-name)")) {
      panel.role = "tabpanel";
      const tab = bar.appendChild(make("button", { type: "button", role: "tab", textContent: apiOf(panel) }));
      tab.onclick = () => {
        showApi(apiOf(panel));
        localStorage.setItem("opdex-api", apiOf(panel));
      };
      tab.onkeydown = (event) => {
        const next = { ArrowLeft: tab.previousSibling, ArrowRight: tab.nextSibling }[event.key];
        next?.focus();
        next?.click();
      };
    }
    if (bar.children.length) tabs.prepend(bar);
  }

  function revealTarget() {
    const target = document.querySelector(":target") ?? document.getElementById(decodeURIComponent(location.hash.slice(1)));
    const panel = target?.closest(".opdex-api");
    const group = target?.closest(".opdex-group");
    if (panel) showApi(apiOf(panel));
    if (group) group.open = true;
    if (panel || group) target.scrollIntoView();
  }

  function addSorting(table) {
    const body = table.tBodies[0];
    const headings = [...table.tHead.rows[0].cells];
    headings.forEach((heading, column) => {
      const button = make("button", { type: "button", textContent: heading.textContent });
      heading.replaceChildren(button);
      const key = ({ cells }) => (cells[column].querySelector(".opdex-yes") ? "" : cells[column].textContent);
      button.onclick = () => {
        const sign = heading.ariaSort === "ascending" ? -1 : 1;
        headings.forEach((other) => other.removeAttribute("aria-sort"));
        heading.ariaSort = sign > 0 ? "ascending" : "descending";
        body.append(...[...body.rows].sort((a, b) => sign * collator.compare(key(a), key(b))));
      };
    });
  }

  function addFilter(box, table) {
    const rows = [...table.tBodies[0].rows].map((row) => {
      const text = [...row.cells].map((cell) => cell.textContent).join(" ");
      return { row, text: text.toLowerCase() };
    });
    const input = make("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter the table" });
    const count = make("span", { className: "opdex-count", role: "status" });
    const empty = make("p", { className: "opdex-no-match", textContent: "Nothing matches the filter." });
    const buttons = Object.entries(DEVICES)
      .filter(([device]) => table.querySelector(`.opdex-on-${device}`))
      .map(([value, textContent]) => make("button", { type: "button", value, textContent, ariaPressed: "false" }));

    function apply() {
      const words = input.value.toLowerCase().split(/\s+/);
      const devices = buttons.filter((button) => button.ariaPressed === "true");
      let shown = 0;
      for (const { row, text } of rows) {
        const runsThere = devices.every(({ value }) => row.classList.contains(`opdex-on-${value}`));
        row.hidden = !(runsThere && words.every((word) => text.includes(word)));
        shown += !row.hidden;
      }
      count.textContent = `${shown} of ${rows.length}`;
      empty.hidden = shown > 0;
    }

    input.oninput = apply;
    for (const button of buttons) {
      button.className = `opdex-${button.value}`;
      button.onclick = () => {
        button.ariaPressed = button.ariaPressed !== "true";
        apply();
      };
    }
    const bar = make("div", { className: "opdex-filter" });
    bar.append(input, ...buttons, count);
    box.prepend(bar);
    box.append(empty);
    apply();
  }

  addEventListener("DOMContentLoaded", () => {
    document.querySelectorAll(".opdex-signatures").forEach(addTabs);
    for (const box of document.querySelectorAll(".opdex-table")) {
      const table = box.querySelector("table");
      addSorting(table);
      if (table.tBodies[0].rows.length >= MIN_ROWS_TO_FILTER) addFilter(box, table);
    }
    showApi(localStorage.getItem("opdex-api"));
    revealTarget();
  });
  addEventListener("hashchange", revealTarget);
})();
