"""The whole network over time."""

import polars as pl
from plotly.subplots import make_subplots

from riclab.experiments.report import CAUSES, COLOURS, Report, plot_text
from riclab.experiments.statistics import number
from riclab.recording import Recording
from riclab.recording_page.rows import bin_ms, binned_s, has_rows, measured_columns

_BINS = 300


def draw_outage(report: Report, recording: Recording, outage: pl.LazyFrame) -> None:
    by_cause = [
        pl.when(pl.col("outage_cause") == cause).then("outage_pct").otherwise(0).mean().alias(cause) for cause in CAUSES
    ]
    overall = outage.select(by_cause).collect(engine="streaming").row(0, named=True)
    causes = [cause for cause in CAUSES if overall[cause]]
    outage = outage.with_columns(time_s=binned_s(bin_ms(recording, outage, _BINS)))
    goodput_mbps = pl.col("goodput_mbps").fill_nan(None).mean()
    means = outage.group_by("time_s").agg(*by_cause, goodput_mbps).sort("time_s").collect(engine="streaming")

    figure = make_subplots(2, 1, shared_xaxes=True, row_heights=[0.6, 0.4], vertical_spacing=0.06)
    times_s = means["time_s"].to_numpy()
    for cause in causes:
        look = CAUSES[cause]
        figure.add_scatter(
            x=times_s,
            y=means[cause].to_numpy(),
            name=look.title,
            mode="none",
            fillcolor=look.colour,
            stackgroup="outage",
            row=1,
            col=1,
        )
    figure.add_scatter(
        x=times_s, y=means["goodput_mbps"].to_numpy(), name="Goodput", line_color="#444", showlegend=False, row=2, col=1
    )
    figure.update_yaxes(title="Outage, %", hoverformat=".2f", rangemode="tozero", row=1)
    figure.update_yaxes(title="Mbit/s per UE", hoverformat=".2f", rangemode="tozero", row=2)
    figure.update_xaxes(title="Time, s", row=2)
    figure.update_layout(
        hovermode="x unified", showlegend=True, legend={"orientation": "h", "y": 1, "yanchor": "bottom"}
    )

    report.heading("Outage and its causes")
    report.figure(figure, height=460)
    if not causes:
        report.paragraph("No UE was in outage.")
        return
    worst_first = sorted(causes, key=overall.__getitem__, reverse=True)
    rows = [[CAUSES[cause].title, number(overall[cause]), CAUSES[cause].sentence] for cause in worst_first]
    report.table([["Cause", "Outage, %", "What it means"], *rows])


def draw_measurements(report: Report, recording: Recording) -> None:
    for table, heading in (("ues", "The UEs"), ("cells", "The cells")):
        rows = recording.table(table)
        measured = measured_columns(rows) if has_rows(rows) else []
        if not measured:
            continue
        rows = rows.with_columns(pl.col(measured).fill_nan(None), time_s=binned_s(bin_ms(recording, rows, _BINS)))
        means = rows.group_by("time_s").agg(pl.mean(*measured)).sort("time_s").collect(engine="streaming")
        figure = make_subplots(len(measured), 1, shared_xaxes=True, subplot_titles=list(map(plot_text, measured)))
        times_s = means["time_s"].to_numpy()
        for row, name in enumerate(measured, 1):
            figure.add_scatter(x=times_s, y=means[name].to_numpy(), name="", line_color=COLOURS[0], row=row, col=1)
        figure.update_layout(showlegend=False).update_xaxes(title="Time, s", row=len(measured))
        report.heading(heading)
        report.paragraph("The mean of their samples.")
        report.figure(figure.update_annotations(font_size=13), height=120 + 130 * len(measured))
