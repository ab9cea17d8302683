"""The sweeps in the package, which a checkout also shows under `deploy/`."""

from pathlib import Path

from deskcheck.errors import BadInput, suggestion

SWEEPS = Path(__file__).parent


def find_sweep(given: Path) -> Path:
    """The user's file, or else the shipped sweep that `full` or `deploy/sweeps/full.yaml` names.

    A missing `full.yaml` is never taken for ours: the user may only be in the wrong folder.
    """
    if given.exists() and not given.is_dir():
        return given
    shipped = {path.stem: path for path in SWEEPS.glob("*.yaml")}
    for name, path in shipped.items():
        if given in (Path(name), Path("deploy/sweeps", path.name)):
            return path
    if str(given) == given.stem:
        raise BadInput(
            f"{given}: there is no such file, and no shipped sweep of that name; "
            + suggestion(given.stem, shipped)
        )
    return given
