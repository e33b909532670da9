"""The paper's figures, drawn with the reports' own charts."""

import msgspec
from playwright.sync_api import sync_playwright
from plotly.subplots import make_subplots

from reward_audit.analysis.pictures import Pictures
from reward_audit.reports import charts

CELL = 250


def grids(pictures):
    """Originals above, and below them the equivalents with the lowest `sparse_l1`."""
    figure = make_subplots(2, len(pictures), subplot_titles=list(pictures), vertical_spacing=0.04)
    for column, each in enumerate(pictures.values(), 1):
        for row, name in enumerate(("original", "sparse_l1"), 1):
            heatmap = charts.grid(each.grid, name).data[0]
            figure.add_trace(heatmap.update(showscale=False), row, column)
    figure.update_xaxes(visible=False).update_yaxes(autorange="reversed", showticklabels=False)
    for row, name in enumerate(("original", "simplified"), 1):
        figure.update_yaxes(title=name, row=row, col=1)
    return figure.update_layout(width=CELL * len(pictures), height=2 * CELL)


def curves(pictures):
    figure = make_subplots(-(-len(pictures) // 2), 2, subplot_titles=list(pictures))
    for k, each in enumerate(pictures.values()):
        for line in charts.curves(each.curves, "sparse_l1").data:
            figure.add_trace(line.update(showlegend=k == 0), k // 2 + 1, k % 2 + 1)
    return figure.update_layout(width=5 * CELL, height=3 * CELL, legend_y=1.04)


def save(paths, folder, chromium):
    found = {
        name: msgspec.json.decode(path.read_bytes(), type=Pictures) for name, path in paths.items()
    }
    quiet = ["--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=quiet).new_page()
        for task, draw in (("goal", grids), ("path", grids), ("car", curves)):
            if some := {name: each for name, each in found.items() if name.startswith(task)}:
                page.set_content(draw(some).update_layout(template=charts.TEMPLATE).to_html())
                page.locator(".plot-container .svg-container").screenshot(
                    path=folder / f"{task}.png"
                )
