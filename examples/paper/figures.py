"""The paper's figures, drawn with the reports' own charts."""

import subprocess

import msgspec

from reward_audit.presentation.schema import Pictures
from reward_audit.reports import charts, rendering

PAGE = """{% extends "base.html" %}{% import "parts.html" as parts %}{% block main %}
<style>nav, .tools { display: none } main { max-width: none }</style>
<div class="columns" style="grid-template-columns: repeat({{ across }}, 1fr)">
{% for caption, chart in drawn %}{{ parts.chart(chart, caption) }}{% endfor %}
</div>{% endblock %}"""
QUIET = ["--disable-background-networking", "--disable-component-update"]


def grids(pictures):
    """Originals above, and below them the equivalents with the lowest `sparse_l1`."""
    drawn = [
        (name + suffix, charts.grid(each.grid, cost))
        for cost, suffix in (("original", ""), ("sparse_l1", ", simplified"))
        for name, each in pictures.items()
    ]
    return drawn, len(pictures), (290 * len(pictures) + 30, 720)


def curves(pictures):
    drawn = [(name, charts.curves(each.curves, "sparse_l1")) for name, each in pictures.items()]
    return drawn, 2, (1250, 320 * -(-len(pictures) // 2))


def save(paths, folder, chromium):
    found = {
        name: msgspec.json.decode(path.read_bytes(), type=Pictures) for name, path in paths.items()
    }
    for task, draw in (("goal", grids), ("path", grids), ("car", curves)):
        if some := {name: each for name, each in found.items() if name.startswith(task)}:
            drawn, across, (width, height) = draw(some)
            page, template = (
                folder.resolve() / f"{task}.html",
                rendering.templates().from_string(PAGE),
            )
            page.write_text(template.render(drawn=drawn, across=across, standalone=True), "utf-8")
            shot = [f"--screenshot={page.with_suffix('.png')}", f"--window-size={width},{height}"]
            hidden = [
                "--headless",
                "--no-sandbox",
                "--hide-scrollbars",
                "--virtual-time-budget=9000",
            ]
            command = [chromium, *QUIET, *hidden, *shot, page.as_uri()]
            subprocess.run(command, check=True, capture_output=True)
