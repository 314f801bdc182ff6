"""`riclab map`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from e2proto.errors import InputError
from ric.extras import require_extra
from riclab.cli import options

if TYPE_CHECKING:
    from riclab.maps.sites import Site


def make_map(
    buildings: Annotated[Path, typer.Argument(help="Footprints: GeoJSON, OSM XML or an Overpass JSON export.")],
    out: Annotated[Path, typer.Option(help="The map to write. A picture goes beside it, as .png.")],
    site: Annotated[list[str] | None, typer.Option(metavar="LON,LAT[,HEIGHT_M]", help="Repeat for more.")] = None,
    sites: Annotated[
        Path | None,
        typer.Option(help="A CSV of cells: lon, lat, and perhaps id, height_m, azimuth_deg, frequency_ghz and more."),
    ] = None,
    cells: Annotated[int, typer.Option(help="With no sites given, how many to spread over the roofs.")] = 6,
    sectors: Annotated[int, typer.Option(min=1, max=6, help="On each site that has no azimuth.")] = 1,
    resolution_m: Annotated[float, typer.Option(min=0.5, max=50, help="The side of a pixel.")] = 5,
    default_height_m: Annotated[float, typer.Option(min=1, max=1000, help="Of a building that states none.")] = 9,
    frequency_ghz: Annotated[
        list[float] | None, typer.Option(min=0.5, max=100, help="Repeat for more bands. By default 3.5.")
    ] = None,
    rays: Annotated[int, typer.Option(min=10_000, help="From each cell.")] = 10_000_000,
    seed: Annotated[int, typer.Option(min=0, help="Of the rays.")] = 1,
    force: options.Force = False,
) -> None:
    """Ray-trace a gain map from building footprints. Use it with the setting channel.map."""
    require_extra("raytrace", "making a map", "sionna", "shapely", "pyproj", "mapbox_earcut", "matplotlib")
    from e2sim.inputs.maps import anchor_recipe, write_map
    from riclab.cli.output import progress
    from riclab.maps import footprints, picture, site_plan, tracer
    from riclab.maps.sites import Equipment, read_sites

    image = out.with_name(f"{out.name}.png") if out.suffix == ".png" else out.with_suffix(".png")
    found = footprints.read_buildings(buildings)
    given = [_site(text) for text in site or ()]
    if sites:
        listed, notes = read_sites(sites)
        given += listed
        for note in notes:
            print(note)
    equipment = Equipment(sectors, frequency_ghz or ())
    plan = site_plan.lay_out(
        found, given or cells, equipment, resolution_m=resolution_m, default_height_m=default_height_m
    )
    options.check_output(out, image, force=force)
    unknown = sum(building.height_m is None for building in found)
    print(f"{len(found)} buildings, of which {unknown} have no height and get {default_height_m:g} m", flush=True)
    with progress("Tracing rays", rays * len(plan.antennas)) as advance:
        traced = plan.with_gains(tracer.trace(plan, rays, seed, advance))
    recipe = {"buildings": buildings.name, "rays": rays, "seed": seed}
    write_map(traced, out, recipe | anchor_recipe(plan.anchor))
    picture.draw(traced, image)
    print(f"Wrote {out} and {image}. Try: riclab run campus-base --set channel.map={out} --xapp a3")


def _site(text: str) -> "Site":
    from riclab.maps.sites import Site

    try:
        lon, lat, *height = map(float, text.split(",", 2))
    except ValueError:
        raise InputError(f"--site takes LON,LAT or LON,LAT,HEIGHT_M, with decimal points, not '{text}'") from None
    return Site(f"--site {text}", lon, lat, height_m=height[0] if height else None)
