"""History: what each run of each network did, on disk in the format of recordings. It needs polars, which is slow to
import, so the rest of the SMO reaches it through `Smo.history`."""
