"use strict";

function downloadButton(format) {
  return {
    name: format,
    title: `Download as ${format.toUpperCase()}`,
    icon: format === "png" ? Plotly.Icons.camera : Plotly.Icons.disk,
    click: (chart) => Plotly.downloadImage(chart, { format, filename: "chart" }),
  };
}

async function drawCharts() {
  for (const place of document.querySelectorAll("[data-chart]")) {
    const { data, layout } = JSON.parse(place.firstElementChild.textContent);
    const buttons = [["png", "svg"].map(downloadButton), ["zoom2d", "pan2d", "resetScale2d"]];
    // Yield first, so that the verdict is on screen before any chart is drawn.
    await new Promise((resume) => setTimeout(resume));
    await Plotly.newPlot(place, data, layout, {
      responsive: true,
      displaylogo: false,
      modeBarButtons: buttons,
    });
  }
}

async function follow() {
  // A failed request is a restart, and the next may succeed.
  const response = await fetch(location.href).catch(() => null);
  if (response?.ok) {
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const now = document.getElementById("live");
    const next = page.getElementById("live");
    if (!next) return location.reload();
    if (!now.isEqualNode(next)) now.replaceWith(next);
  }
  setTimeout(follow, 1000);
}

drawCharts();
if (document.getElementById("live")) setTimeout(follow, 1000);
