"""Sionna RT. It runs in processes of its own, because with the wrong LLVM it aborts whichever process loads it."""

import math
import multiprocessing
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache, lru_cache
from typing import Any

import joblib
import mapbox_earcut
import numpy as np
import shapely
from scipy import ndimage

from e2proto.arrays import Flags, Values
from e2proto.errors import InputError
from e2sim.inputs.maps import UE_HEIGHT_M
from riclab.maps.site_plan import SitePlan

BATCH_RAYS = 2_000_000
MOST_WORKERS = 4  # Each holds the scene and a batch of rays.
HOLE_DB_PER_M = 0.5
WEAKEST_DB = -200
_NEEDS_LLVM = "It needs LLVM 19 or so: on Debian, `apt install libllvm19`; DRJIT_LIBLLVM_PATH picks one."

# ITU-R P.2040 gives these materials from 1 GHz up. Under that they keep the values that they have there.
_LOWEST_ITU_GHZ = 1
_AT_LOWEST_ITU_GHZ = {
    "concrete": {"relative_permittivity": 5.24, "conductivity": 0.0462},
    "medium_dry_ground": {"relative_permittivity": 15.0, "conductivity": 0.035},
}
_THICKNESS_M = 0.3

_plan: SitePlan  # In the tracer's process.


def trace(plan: SitePlan, rays: int, seed: int, done: Callable[[int], object]) -> Values:
    """Gains in dB, as (rows, columns, cells). Calls `done` with the number of rays after each batch."""
    gain = np.zeros((*plan.outdoors.shape, len(plan.antennas)))
    batches = [min(BATCH_RAYS, rays - start) for start in range(0, rays, BATCH_RAYS)]
    seeds = np.random.SeedSequence(seed).generate_state(len(batches)).tolist()
    # Band by band, since each has a scene of its own.
    cells = np.argsort(np.array([cell.frequency_ghz for cell in plan.cells]), kind="stable").tolist()
    jobs = [(cell, *batch) for cell in cells for batch in zip(batches, seeds, strict=True)]
    pool = ProcessPoolExecutor(
        max_workers=min(MOST_WORKERS, joblib.cpu_count(), len(jobs)),
        mp_context=multiprocessing.get_context("spawn"),
        initializer=_take_plan,
        initargs=(plan,),
    )
    try:
        # Results come in the jobs' order, so the sums do not depend on the number of workers.
        for (cell, batch, _), traced in zip(jobs, pool.map(_trace_batch, *zip(*jobs, strict=True)), strict=True):
            gain[..., cell] += traced * (batch / rays)
            done(batch)
    except (BrokenProcessPool, ImportError) as error:
        what = f"does not load ({error})" if isinstance(error, ImportError) else "crashed"
        raise InputError(f"the ray tracer {what}. {_NEEDS_LLVM}") from None
    finally:
        pool.shutdown(cancel_futures=True)
    return np.dstack([fill_holes(layer, plan.outdoors, plan.resolution_m) for layer in gain.transpose(2, 0, 1)])


def fill_holes(gain: Values, outdoors: Flags, resolution_m: float) -> Values:
    """From linear to dB, as (rows, columns). A point that no ray reached takes the nearest that one did, less a
    loss for the distance.

    Points in buildings take the nearest outdoor value, since interpolation near a wall reads them.
    """
    reached = (gain > 0) & outdoors
    if not reached.any():
        return np.full(gain.shape, WEAKEST_DB, np.float32)
    pixels, nearest = ndimage.distance_transform_edt(~reached, return_indices=True)
    filled_db = 10 * np.log10(gain[tuple(nearest)]) - HOLE_DB_PER_M * resolution_m * pixels
    nearest_outdoors = ndimage.distance_transform_edt(~outdoors, return_distances=False, return_indices=True)
    return np.asarray(filled_db[tuple(nearest_outdoors)].clip(WEAKEST_DB, 0), np.float32)


def _take_plan(plan: SitePlan) -> None:
    global _plan
    _plan = plan


@cache
def _sionna() -> Any:
    """Sionna RT, on one thread of the CPU.

    It keeps the edges to diffract at in a hash table, where of two that collide the first to be hit stays. With more
    threads, or on a GPU, that is a race. Its winner changes which rays every other edge gets, and so the whole map.
    """
    import drjit
    import mitsuba

    mitsuba.set_variant("llvm_ad_mono_polarized")
    drjit.set_thread_count(1)
    from sionna import rt

    return rt


def _trace_batch(cell: int, rays: int, seed: int) -> Values:
    """One cell's linear gains, as (rows, columns)."""
    rt = _sionna()
    plan = _plan
    scene = _scene(plan.cells[cell].frequency_ghz)
    azimuth_deg = plan.cells[cell].azimuth_deg
    # One element, which faces the horizon: the emulator adds the array, with its tilt.
    scene.tx_array = _antenna("iso" if azimuth_deg is None else "tr38901")
    from_east = 0.0 if azimuth_deg is None else math.radians(90 - azimuth_deg)
    transmitter = scene.get("cell")
    transmitter.position = plan.antennas[cell].tolist()
    transmitter.orientation = [from_east, 0, 0]
    rows, columns = plan.outdoors.shape
    step_m = plan.resolution_m
    traced = rt.RadioMapSolver()(
        scene,
        center=[(columns - 1) * step_m / 2, (rows - 1) * step_m / 2, UE_HEIGHT_M],
        orientation=[0, 0, 0],
        size=[(columns - 0.5) * step_m, (rows - 0.5) * step_m],  # It rounds up to whole pixels.
        cell_size=[step_m, step_m],
        samples_per_tx=rays,
        max_depth=2,
        refraction=False,
        diffraction=True,
        seed=seed,
    )
    return np.array(traced.path_gain.numpy()[0])


@cache
def _antenna(pattern: str) -> Any:
    return _sionna().PlanarArray(num_rows=1, num_cols=1, pattern=pattern, polarization="V")


@lru_cache(maxsize=1)
def _scene(frequency_ghz: float) -> Any:
    rt = _sionna()
    plan = _plan
    rows, columns = plan.outdoors.shape
    ground = shapely.box(0, 0, columns * plan.resolution_m, rows * plan.resolution_m).buffer(500, join_style="mitre")
    solids = [part for pair in zip(plan.outlines, plan.heights_m, strict=True) for part in _extrude(*pair)]
    scene = rt.load_scene()
    soil = "medium_dry_ground" if frequency_ghz <= 10 else "concrete"
    objects = [
        _object("buildings", np.concatenate(solids), _material("walls", "concrete", frequency_ghz)),
        _object("ground", next(_extrude(ground, 0)), _material("soil", soil, frequency_ghz)),
    ]
    scene.edit(add=objects)
    scene.frequency = frequency_ghz * 1e9
    scene.rx_array = _antenna("iso")
    scene.add(rt.Transmitter("cell", position=[0, 0, 0]))
    return scene


def _material(name: str, itu_name: str, frequency_ghz: float) -> Any:
    rt = _sionna()
    if frequency_ghz < _LOWEST_ITU_GHZ:
        return rt.RadioMaterial(name, thickness=_THICKNESS_M, **_AT_LOWEST_ITU_GHZ[itu_name])
    return rt.ITURadioMaterial(name, itu_name, thickness=_THICKNESS_M)


def _extrude(outline: shapely.Polygon, height_m: float) -> Iterator[Values]:
    """The roof and then the walls, as (triangles, 3, 3) that face outwards."""
    outline = shapely.orient_polygons(shapely.remove_repeated_points(outline))
    rings = [np.array(ring.coords[:-1]) for ring in (outline.exterior, *outline.interiors)]
    corners = np.concatenate(rings)
    roof = mapbox_earcut.triangulate_float64(corners, np.cumsum([len(ring) for ring in rings], dtype=np.uint32))
    yield np.insert(corners, 2, height_m, axis=1)[roof.reshape(-1, 3)]
    for ring in rings:
        foot = np.insert(ring, 2, 0, axis=1)
        top = np.insert(ring, 2, height_m, axis=1)
        next_foot = np.roll(foot, -1, axis=0)
        next_top = np.roll(top, -1, axis=0)
        yield np.stack([foot, next_foot, next_top], axis=1)
        yield np.stack([foot, next_top, top], axis=1)


def _object(name: str, triangles: Values, material: Any) -> Any:
    import mitsuba

    rt = _sionna()
    # Faces must share their vertices, or the solver finds no wedge to diffract at.
    vertices, faces = np.unique(triangles.reshape(-1, 3).astype(np.float32), axis=0, return_inverse=True)
    mesh = mitsuba.Mesh(name, len(vertices), len(triangles))
    parameters = mitsuba.traverse(mesh)
    parameters["vertex_positions"] = vertices.ravel()
    parameters["faces"] = faces.ravel().astype(np.uint32)
    parameters.update()
    return rt.SceneObject(mesh, name, radio_material=material)
