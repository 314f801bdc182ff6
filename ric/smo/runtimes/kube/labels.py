"""The labels by which the chart, the SMO and `riclab login` know each other's objects."""

from collections.abc import Mapping

RELEASE = "app.kubernetes.io/instance"
COMPONENT = "app.kubernetes.io/component"


def labels_of(component: str, release: str | None) -> dict[str, str]:
    """With no release, they fit that component of any."""
    labels = {"app.kubernetes.io/name": "riclab", COMPONENT: component}
    if release:
        labels[RELEASE] = release
    return labels


def selector(labels: Mapping[str, str]) -> str:
    return ",".join(f"{key}={value}" for key, value in labels.items())
