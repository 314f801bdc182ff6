"""With an installed riclab: every bundled xApp acts on `demo` with no extra, and the dashboard's files are there."""

import sys
from pathlib import Path

sys.modules |= dict.fromkeys(["distributed", "gymnasium", "matplotlib", "pymoo", "shapely", "sklearn", "torch"])


def main(site, checkout):
    from riclab import Testbed
    from riclab.catalogue import BUNDLED
    from riclab.deploy.packaging import PACKAGES

    for name in BUNDLED:
        with Testbed("demo", [name], settings={"xapps": []}) as bed:
            assert bed.run(seconds=2).controls["applied"] or ".son." in BUNDLED[name], name  # Those need city.
    assert all(Path(sys.modules[package].__file__).is_relative_to(site) for package in PACKAGES)
    ours, shipped = ({path.relative_to(root) for path in root.glob("ric/smo/static/**/*")} for root in (checkout, site))
    assert ours == shipped != set()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
