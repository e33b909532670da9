"""Plotly figures. Colours are Okabe and Ito's, which colour-blind readers can tell apart."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import numpy as np
import plotly.graph_objects as go

from reward_audit.analysis.pictures import Curves, GridRewards, PotentialMaps
from reward_audit_client.resources.audits import Formula, Simplified
from reward_audit_client.resources.selections import Epoch, Feature

BLUE, ORANGE, GREY = "#0072B2", "#E69F00", "#8a8f98"
PALETTE = [BLUE, ORANGE, "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", GREY]
DASHES = ("solid", "dot", "dash")
MOVES = 5  # stay, up, down, left, right
GRID_PIXELS = 250
TEMPLATE = go.layout.Template(
    layout={
        "colorway": PALETTE,
        "font": {"family": "system-ui, sans-serif", "size": 12},
        "margin": {"l": 10, "r": 10, "t": 34, "b": 10},
        "legend": {"orientation": "h", "y": 1, "yanchor": "bottom"},
        "xaxis": {"automargin": True, "gridcolor": "#eee", "title": {"standoff": 6}},
        "yaxis": {"automargin": True, "gridcolor": "#eee", "title": {"standoff": 6}},
    }
)


def _text(label: str) -> str:
    """Plotly reads tags and links in text, and labels come from users."""
    return escape(label if len(label) <= 40 else f"{label[:39]}…", quote=False)


def _figure(traces: Sequence[Any], x: str = "", y: str = "", height: int = 280, **more: Any) -> Any:
    layout = {"template": TEMPLATE, "height": height, "xaxis_title": x, "yaxis_title": y}
    return go.Figure(list(traces)).update_layout(layout, **more)


def _bars(labels: Sequence[str], traces: Sequence[Any], x: str) -> Any:
    """Rows are numbered, so that two labels that are cut to one text stay two rows."""
    ticks = {"tickvals": list(range(len(labels))), "ticktext": list(map(_text, labels))}
    axis = ticks | {"autorange": "reversed", "showgrid": False}
    return _figure(traces, x, height=90 + 26 * len(labels) * len(traces), yaxis=axis)


def curves(kept: Curves, cost: str) -> Any:
    where = [f"step {step}" for step in kept.steps] if kept.episodes else None
    traces = [
        go.Scatter(
            y=np.array(kept.rewards[name], np.float32),
            name=label,
            text=where,
            mode="lines",
            line={"color": colour, "width": 1.2},
        )
        for name, label, colour in (("original", "original", ORANGE), (cost, "simplified", BLUE))
    ]
    figure = _figure(traces, "row of the table", "reward", hovermode="x unified")
    if kept.episodes:
        ticks = {"tickvals": kept.starts, "ticktext": list(map(str, kept.episodes))}
        figure.update_xaxes(ticks, title="steps, by episode number", gridcolor="#555")
    return figure


def grid(kept: GridRewards, name: str) -> Any:
    """Each cell is four triangles, for the moves out of it, and a circle for staying."""
    size, pixels = kept.size, max(3, min(25, GRID_PIXELS // kept.size) | 1)
    down, right = np.mgrid[:pixels, :pixels] - pixels // 2
    move = np.where(abs(down) >= abs(right), np.where(down < 0, 1, 2), np.where(right < 0, 3, 4))
    move[np.hypot(down, right) < pixels / 5] = 0
    rewards = np.array(kept.rewards[name], np.float32).reshape(size, size, MOVES)
    z = rewards[:, :, move].swapaxes(1, 2).reshape(size * pixels, -1)
    start, step = 0.5 / pixels - 0.5, 1 / pixels
    hover = "row %{y:.0f}, column %{x:.0f}: %{z:.3g}<extra></extra>"
    heatmap = go.Heatmap(
        z=z,
        x0=start,
        dx=step,
        y0=start,
        dy=step,
        zmid=0,
        colorscale="RdBu",
        hovertemplate=hover,
        colorbar={"thickness": 10},
    )
    figure = _figure([heatmap], "column", "row", 340)
    figure.update_yaxes(autorange="reversed", scaleanchor="x", constrain="domain")
    return figure.update_xaxes(constrain="domain")


def potential(kept: PotentialMaps, cost: str) -> Any:
    heatmap = go.Heatmap(
        z=kept.values[cost],
        x=kept.x,
        y=kept.y,
        colorscale="Viridis",
        colorbar={"thickness": 10},
        hoverongaps=False,
        name="Φ",
    )
    return _figure([heatmap], _text(kept.labels[0]), _text(kept.labels[1]))


def costs(results: Sequence[Simplified]) -> Any:
    traces = [
        go.Bar(
            x=[getattr(r, when) for r in results], name=when, orientation="h", marker_color=colour
        )
        for when, colour in (("before", ORANGE), ("after", BLUE))
    ]
    return _bars([result.cost for result in results], traces, "cost (lower is simpler)")


def weights(formulas: Mapping[str, Formula]) -> Any:
    labels = {t.feature: t.label for formula in formulas.values() for t in formula.terms}
    traces = [
        go.Bar(
            x=[t.weight for t in formula.terms],
            y=[list(labels).index(t.feature) for t in formula.terms],
            error_x={
                "array": [t.high - t.weight for t in formula.terms],
                "arrayminus": [t.weight - t.low for t in formula.terms],
            },
            name=_text(name),
            orientation="h",
        )
        for name, formula in formulas.items()
    ]
    return _bars(list(labels.values()), traces, "weight, with its 95% interval")


def fit(formula: Formula) -> Any:
    chosen = [13 if k + 1 == len(formula.terms) else 6 for k in range(len(formula.curve))]
    line = go.Scatter(x0=1, y=formula.curve, mode="lines+markers", marker_size=chosen, name="R²")
    return _figure([line], "number of terms", "held-out R²", 220, yaxis_range=[-0.05, 1.08])


def influence(formula: Formula) -> Any:
    shown = sorted((each for each in formula.inputs if each.matters), key=lambda e: -e.influence)[
        :8
    ]
    bar = go.Bar(x=[each.influence for each in shown], orientation="h", name="influence")
    return _bars([each.label for each in shown], [bar], "influence, with shaping removed")


def features(chosen: Sequence[Feature], field: str, title: str) -> Any:
    shown = [each for each in chosen if each.feature != "1" or field == "weight"]
    bar = go.Bar(x=[getattr(each, field) for each in shown], orientation="h", name=field)
    return _bars([each.label for each in shown], [bar], title)


def lines(series: Mapping[str, Mapping[int, float]], x: str, y: str) -> Any:
    traces = [
        go.Scatter(
            x=list(points),
            y=list(points.values()),
            name=_text(name),
            mode="lines+markers" if len(points) < 20 else "lines",
            line_dash=DASHES[k // len(PALETTE) % len(DASHES)],
        )
        for k, (name, points) in enumerate(series.items())
    ]
    few = max(map(len, series.values()), default=0) < 10
    return _figure(traces, x, y, 280 + 12 * len(series), xaxis_dtick=1 if few else None)


def weights_by_epoch(chosen: Sequence[Feature], epochs: Sequence[Epoch]) -> Any:
    series = {f.label: {e.number: e.weights[k] for e in epochs} for k, f in enumerate(chosen)}
    return lines(series, "epoch", "weight")


def gap(epochs: Sequence[Epoch]) -> Any:
    return lines({"gap": {each.number: each.gap for each in epochs}}, "epoch", "gap, in deviations")
