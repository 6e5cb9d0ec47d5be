"use strict";
const plots = [...document.querySelectorAll(".plot")];

// One figure at a time, so that the verdict can be read meanwhile, and slow 3D scenes last.
const drawn = (async () => {
  const figures = JSON.parse(document.getElementById("figures").textContent);
  const config = {
    responsive: true,
    displaylogo: false,
    showSendToCloud: false,
    modeBarButtonsToRemove: ["select2d", "lasso2d"],
  };
  const slowness = (index) => Number("scene" in figures[index].layout);
  for (const index of [...plots.keys()].sort((a, b) => slowness(a) - slowness(b))) {
    await new Promise((resume) => setTimeout(resume));
    await Plotly.newPlot(plots[index], figures[index].data, figures[index].layout, config);
  }
  document.body.dataset.drawn = "true";
})();
