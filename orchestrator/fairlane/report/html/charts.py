"""One Vega-Lite specification for each kind of chart. The page feeds them data (assets/charts.js).

No text of a user's enters an expression or a field name. Rows hold numbers: `c` indexes the parameter
`names`, and `i` the parameter `labels`. The page replaces the axis titles "$x" and "$y", gives the
colours and shapes, and makes a chart with a `rowHeight` as high as its rows need.
"""

from typing import Any, Literal

import altair as alt
from altair.utils.schemapi import debug_mode

Scale = Literal["linear", "log"]

_ROWS = alt.Chart(alt.NamedData("rows"))
_MEDIANS = alt.Chart(alt.NamedData("medians"))
_HEIGHT = 200
_CLIENT_NAME = "names[datum.value]"
_LABEL = "labels[datum.value]"
_NUMBER = "format(datum.value, abs(datum.value) >= 1000 ? '~s' : '~g')"
_TIP = "tip:N"


def chart_specs() -> dict[str, dict[str, Any]]:
    # Validation takes longer than all the rest of a report, so a test does it instead.
    with debug_mode(False):
        charts = {
            "ratios": _ratios(),
            "rounds-linear": _rounds("linear"),
            "rounds-log": _rounds("log"),
            "sweep-linear": _sweep("linear"),
            "sweep-log": _sweep("log"),
            "cost": _cost(),
            "percentiles": _percentiles(),
            "search": _search(),
            "rate": _over_time("linear"),
            "p99": _over_time("log"),
            "roles": _roles(),
            "trend": _trend(),
            "history": _history(),
        }
        return {kind: chart.to_dict(validate=False) for kind, chart in charts.items()}


def _given(parameter: str) -> Any:
    return alt.ExprRef(parameter)


def _by_client(channel: Any, *, legend: bool = True) -> Any:
    return channel(
        "c:N",
        scale=alt.Scale(domain=_given("clients")),
        legend=alt.Legend(title=None, labelExpr=_CLIENT_NAME) if legend else None,
    )


def _marks(*, legend: bool = True) -> dict[str, Any]:
    """Shape repeats what colour says, for readers and printers that cannot tell colours apart."""
    return {"color": _by_client(alt.Color, legend=legend), "shape": _by_client(alt.Shape, legend=legend)}


def _measure(channel: Any, field: str, title: str, scale: Scale = "linear") -> Any:
    if scale == "log":
        axis = alt.Axis(title=title, labelExpr=_NUMBER, values=_given("ticks"))
        return channel(f"{field}:Q", scale=_log_scale(), axis=axis)
    axis = alt.Axis(title=title, labelExpr=_NUMBER, tickCount=5)
    return channel(f"{field}:Q", scale=alt.Scale(zero=True), axis=axis)


def _log_scale() -> alt.Scale:
    # Vega's own would round out to whole powers of ten, and leave most of a chart empty.
    return alt.Scale(type="log", domain=_given("extent"), nice=False, clamp=True)


def _row_names(field: str, expression: str) -> alt.Y:
    return alt.Y(f"{field}:O", axis=alt.Axis(title=None, labelExpr=expression, ticks=False, domain=False))


def _ratios() -> Any:
    def at(field: str) -> alt.X:
        axis = alt.Axis(
            title="$x", orient="top", values=_given("ticks"), labelExpr="format(datum.value, '~g') + 'x'"
        )
        return alt.X(f"{field}:Q", scale=_log_scale(), axis=axis)

    rows = _ROWS.encode(y=_row_names("i", _LABEL))
    ratios = rows.transform_filter("isValid(datum.ratio)").encode(tooltip=_TIP)
    return alt.layer(
        alt.Chart(alt.NamedData("parity")).mark_rule(color=_given("muted")).encode(x=at("ratio")),
        rows.transform_filter("isValid(datum.heading)")
        .mark_text(align="left", fontWeight=600, dy=2, limit=_given("fullWidth"))
        .encode(x=alt.value(_given("-gutter")), text="heading:N"),
        ratios.transform_filter("isValid(datum.low)")
        .mark_rule(strokeWidth=2)
        .encode(x=at("low"), x2="high:Q", color=_by_client(alt.Color, legend=False)),
        ratios.mark_point(filled=True, size=60, opacity=1).encode(x=at("ratio"), **_marks(legend=False)),
        ratios.mark_text(align="left", dx=10).encode(x=alt.value(_given("width")), text="note:N"),
    ).properties(usermeta={"rowHeight": 18})


def _rounds(scale: Scale) -> Any:
    y = _row_names("c", _CLIENT_NAME)
    colour = _by_client(alt.Color, legend=False)
    medians = _MEDIANS.encode(y=y, tooltip=_TIP)
    return alt.layer(
        medians.mark_bar(opacity=0.2, size=16).encode(
            x=_measure(alt.X, "low", "$x", scale), x2="high:Q", color=colour
        ),
        _ROWS.mark_point(filled=True, size=55, opacity=0.8).encode(
            x=_measure(alt.X, "v", "$x", scale), y=y, tooltip=_TIP, **_marks(legend=False)
        ),
        medians.mark_tick(color=_given("ink"), size=22, thickness=2, opacity=1).encode(
            x=_measure(alt.X, "v", "$x", scale)
        ),
    ).properties(usermeta={"rowHeight": 36})


def _labelled_x(title: str | None) -> alt.X:
    angle, align = _given("crowded ? 320 : 0"), _given("crowded ? 'right' : 'center'")
    return alt.X("i:O", axis=alt.Axis(title=title, labelExpr=_LABEL, labelAngle=angle, labelAlign=align))


def _history() -> Any:
    rows, y = _ROWS.encode(x=_labelled_x(None)), _measure(alt.Y, "v", "$y", "log")
    return alt.layer(
        rows.mark_line(color=_given("muted"), strokeWidth=1).encode(y=y),
        rows.mark_rule(color=_given("muted")).encode(y=_measure(alt.Y, "low", "$y", "log"), y2="high:Q"),
        rows.mark_point(filled=True, size=70, opacity=1).encode(y=y, tooltip=_TIP, **_marks(legend=False)),
        rows.transform_filter("datum.proved").mark_point(size=260, color=_given("ink")).encode(y=y),
    ).properties(height=_HEIGHT)


def _sweep(scale: Scale) -> Any:
    medians = _MEDIANS.encode(x=_labelled_x("$x"), color=_by_client(alt.Color))
    y = _measure(alt.Y, "v", "$y", scale)
    return alt.layer(
        # `piece` breaks the line where a value has no figure, and between cases, which have no order.
        medians.mark_line(strokeWidth=2).encode(y=y, detail="piece:N"),
        medians.mark_rule(opacity=0.6).encode(y=_measure(alt.Y, "low", "$y", scale), y2="high:Q"),
        medians.mark_point(filled=True, size=70, opacity=1).encode(y=y, tooltip=_TIP, **_marks()),
    ).properties(height=_HEIGHT + 30)


def _cost() -> Any:
    return (
        _ROWS.mark_point(filled=True, size=60, opacity=0.8)
        .encode(x=_measure(alt.X, "x", "$x"), y=_measure(alt.Y, "y", "$y"), tooltip=_TIP, **_marks())
        .properties(height=_HEIGHT - 60)
    )


def _percentiles() -> Any:
    # x is 1 / (1 - p), so that each further nine takes the same room.
    axis = alt.Axis(
        title="$x", values=[2, 10, 100, 1000, 10000], labelExpr="'p' + format(100 - 100 / datum.value, '~g')"
    )
    points = _ROWS.transform_flatten(["x", "y"]).encode(
        x=alt.X("x:Q", scale=alt.Scale(type="log", domain=[2, 10000], nice=False), axis=axis),
        y=_measure(alt.Y, "y", "$y", "log"),
        color=_by_client(alt.Color),
        detail="round:N",
    )
    middle = points.transform_filter("datum.middle")
    return alt.layer(
        points.mark_line(strokeWidth=1, opacity=0.3).encode(tooltip=_TIP),
        middle.mark_line(strokeWidth=2),
        middle.mark_point(filled=True, size=45, opacity=1).encode(tooltip=_value_tip("ms"), **_marks()),
    ).properties(height=_HEIGHT)


def _search() -> Any:
    y = _measure(alt.Y, "y", "$y", "log")
    steps = _ROWS.encode(x=_measure(alt.X, "x", "$x"), y=y, color=_by_client(alt.Color))
    points = steps.encode(tooltip=_TIP, **_marks())
    return alt.layer(
        alt.Chart(alt.NamedData("limit")).mark_rule(color=_given("muted"), strokeDash=[5, 3]).encode(y=y),
        steps.mark_line(strokeWidth=1, opacity=0.35).encode(detail="round:N"),
        points.transform_filter("datum.passed").mark_point(filled=True, size=55, opacity=0.9),
        points.transform_filter("!datum.passed").mark_point(
            filled=False, size=45, strokeWidth=1.3, opacity=0.9
        ),
    ).properties(height=_HEIGHT)


def _value_tip(unit: str) -> list[alt.Tooltip]:
    return [alt.Tooltip(_TIP, title="trial"), alt.Tooltip("y:Q", title=unit, format=",.3~r")]


def _over_time(scale: Scale) -> Any:
    def at(field: str) -> alt.X:
        return alt.X(f"{field}:Q", scale=alt.Scale(nice=False), axis=alt.Axis(title="$x", tickCount=6))

    window = alt.Chart(alt.NamedData("window"))
    lines = (
        _ROWS.transform_flatten(["centiseconds", "y"])
        .transform_calculate(x="datum.centiseconds / 100")
        .encode(x=at("x"), y=_measure(alt.Y, "y", "$y", scale), color=_by_client(alt.Color))
    )
    return alt.layer(
        window.mark_rect(color=_given("ink"), opacity=0.06).encode(x=at("start"), x2="end:Q"),
        window.mark_text(align="left", baseline="bottom", dy=-3, color=_given("muted")).encode(
            x=at("start"), y=alt.value(0), text=alt.value("window")
        ),
        lines.mark_line(strokeWidth=1.4, strokeJoin="round").encode(tooltip=_TIP),
        lines.transform_filter("datum.centiseconds == datum.marked")
        .mark_point(filled=True, size=60, opacity=1)
        .encode(tooltip=_TIP, **_marks()),
    ).properties(height=_HEIGHT)


def _trend() -> Any:
    def at(field: str) -> alt.X:
        axis = alt.Axis(title=None, format="%Y-%m-%d", tickCount=4, labelOverlap=True)
        return alt.X(f"{field}:T", scale=alt.Scale(type="utc", padding=10), axis=axis)

    y = _measure(alt.Y, "v", "$y", "log")
    return alt.layer(
        alt.Chart(alt.NamedData("levels"))
        .mark_rule(color=_given("ink"), strokeWidth=1.5)
        .encode(x=at("start"), x2="end:T", y=y),
        _ROWS.mark_point(filled=True, size=55, opacity=0.9).encode(
            x=at("t"), y=y, tooltip=_TIP, **_marks(legend=False)
        ),
    ).properties(height=_HEIGHT - 40)


def _roles() -> Any:
    scale = alt.Scale(domain=_given("roles"))
    return (
        _ROWS.mark_bar(size=15, stroke=_given("paper"), strokeWidth=1)
        .encode(
            x=_measure(alt.X, "v", "$x"),
            y=_row_names("i", _LABEL),
            color=alt.Color("role:N", scale=scale, legend=alt.Legend(title=None, symbolType="square")),
            order="rank:Q",
            tooltip=_TIP,
        )
        .properties(usermeta={"rowHeight": 22})
    )
