"""Takes the README's picture of the dashboard."""

from benchmarks.browser import blank_page, wait_until
from benchmarks.demo import demo

with demo() as (_, link), blank_page() as page:
    page.goto(link)
    wait_until(page, "state.truth?.time_s >= 53")  # A cell is down, and each loop has had work.
    page.screenshot(path="docs/dashboard.png")
