"""Takes the README's picture of the dashboard."""

from benchmarks.browser import blank_page, wait_until
from benchmarks.demo import demo

A_CELL_IS_DOWN_S = 107  # In the tour's second minute, so the charts show a whole one.

with demo() as (_, link), blank_page() as page:
    page.goto(link)
    wait_until(page, f"state.truth?.time_s >= {A_CELL_IS_DOWN_S}", seconds=600)
    page.screenshot(path="docs/dashboard.png")
