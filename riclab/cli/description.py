"""`riclab describe` of a recording. The first row of each table is its headings."""

from e2proto.errors import listing
from riclab import reference
from riclab.reference import Rows
from riclab.replay.plan import Replayed


def sections(plan: Replayed) -> list[Rows]:
    outline = plan.outline
    found = [_summary(plan)]
    for table, names in outline.reportable().items():
        declared = outline.declaration.measurements[table]
        found.append(reference.measurements(table, {name: declared[name] for name in names}))
    found.append(reference.controls())
    names_of_ids = plan.recording.table("names").collect()
    if len(names_of_ids):
        found.append([["entity", "id", "in the log"], *(list(map(str, row)) for row in names_of_ids.rows())])
    return found


def _summary(plan: Replayed) -> Rows:
    outline = plan.outline
    manifest = plan.recording.manifest
    rows = [
        ["recording", str(plan.recording.folder)],
        ["description", outline.description],
        ["duration_s", f"{outline.end_us / 1e6:.10g}"],
        ["step_ms", f"{plan.step_ms:g}"],
        ["cells", listing((cell.nci for cell in outline.declaration.cells), 20)],
    ]
    if outline.seed is not None:
        rows.append(["seed", str(outline.seed)])
    rows += [[f"xApp {name}", configuration] for name, configuration in manifest.get("xapps", {}).items()]
    if imported := manifest.get("import"):
        rows += [["files", listing(imported["files"], 5)], ["time 0", imported["start"]]]
        rows += [["note", note] for note in imported["notes"]]
    return rows
