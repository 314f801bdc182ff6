"""`riclab report`: a recording as one self-contained page."""

from collections.abc import Sequence

from riclab.experiments.report import Report
from riclab.recording import Recording
from riclab.recording_page import network, summary, timelines
from riclab.recording_page.rows import outage_rows


def draw(recording: Recording, chosen: Sequence[int] = ()) -> Report:
    """`chosen` are the UEs to show. By default they are those with the most outage."""
    report = Report(f"Recording: {recording.folder.resolve().name}")
    summary.draw_origin(report, recording)
    summary.draw_kpis(report, recording)
    outage = outage_rows(recording)
    if outage is not None:
        network.draw_outage(report, recording, outage)
    timelines.draw(report, recording, outage, chosen)
    if outage is None:  # A field log or a replay has measurements, and no ground truth.
        network.draw_measurements(report, recording)
    summary.draw_events(report, recording)
    summary.draw_outcomes(report, recording)
    return report
