"""`log`: the daemon's own learning and orienting, run on a recording."""

import math
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from cnmd.client import Json
from cnmd.ctl.saving import check_writable
from cnmd.ctl.session import ask, say
from cnmd.ctl.words import date_words, table
from cnmd.faults import BadInput

if TYPE_CHECKING:
    from cnmd.files.recording import Recording

app = typer.Typer(help="Work with recordings.\n\nExample: cnmctl log list")

Log = Annotated[Path, typer.Argument(help="A CSV recording, a CARMEN log or a ROS bag.")]
AnyLog = Annotated[
    str | None,
    typer.Argument(help="A file, or a name from `log list`; by default the daemon's last job."),
]
ProfileOption = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="A robot profile, of which only `sonar` is needed."),
]
TRAJECTORY = typer.Option(metavar="FILE", help="Write each scan's pose here, in TUM format.")


@app.command()
def learn(
    log: Log,
    out: Annotated[Path, typer.Option("--map", metavar="OUT", help="The map file to write.")],
    trust_poses: Annotated[
        bool, typer.Option("--trust-poses", help="Its poses are right, not odometry.")
    ] = False,
    trajectory: Annotated[Path | None, TRAJECTORY] = None,
    profile: ProfileOption = None,
) -> Json:
    """Learn a map from a recording. Needs no daemon.

    Example: cnmctl log learn run.csv --map floor.map --trajectory run.tum
    """
    _check_outputs([out, trajectory], [log])
    recording = _read(log, profile)

    from cnmd.files.maps import write_map
    from cnmd.files.recording import write_trajectory
    from cnmd.jobs.replay import learn_recording

    arrays, poses = learn_recording(recording, trust_poses)
    write_map(out, arrays)
    if trajectory:
        write_trajectory(trajectory, recording.times, poses)
    say(f"Learned {out} from {len(recording)} scans.")
    return {"scans": len(recording), "map": str(out)}


@app.command()
def orient(
    log: Log,
    stored: Annotated[Path, typer.Option("--map", metavar="MAP", help="From `log learn`.")],
    trajectory: Annotated[Path, TRAJECTORY],
    start: Annotated[
        tuple[float, float, float] | None,
        typer.Option(metavar="X Y DEG", help="The first scan's pose; without it, from nothing."),
    ] = None,
    profile: ProfileOption = None,
) -> Json:
    """Follow a recording through a map, using past scans only. Needs no daemon.

    Example: cnmctl log orient run.csv --map floor.map --trajectory run.tum
    """
    import numpy as np

    from cnmd.files.maps import read_map
    from cnmd.files.recording import write_trajectory

    if start and not all(map(math.isfinite, start)):
        raise BadInput("--start: nan and inf are refused. Give metres, metres and degrees.")
    _check_outputs([trajectory], [log, stored])
    recording, arrays = _read(log, profile), read_map(stored)

    from cnmd.jobs.replay import orient_recording

    pose = np.array([*start[:2], math.radians(start[2])]) if start else None
    poses, oriented = orient_recording(recording, arrays, pose)
    write_trajectory(trajectory, recording.times, poses)
    sure = np.flatnonzero(oriented)
    first = int(sure[0]) + 1 if len(sure) else None
    since = f", first at scan {first}" if first else ""
    say(f"Oriented in {len(sure)} of {len(recording)} scans{since}. Wrote {trajectory}.")
    return {"scans": len(recording), "oriented_scans": len(sure), "first_oriented": first}


@app.command("list")
def list_logs() -> Json:
    """List the daemon's recordings, one a job, oldest first.

    Example: cnmctl log list
    """
    result = ask("log.list")
    rows = [
        (log["name"], date_words(log["saved"]), f"{log['size'] / 1e3:.1f} kB")
        for log in result["logs"]
    ]
    say(table([("name", "saved", "size"), *rows]) if rows else "No job has been recorded.")
    return result


@app.command()
def export(
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="FILE.csv, or FILE.mcap for Foxglove (`bags`).")
    ],
    log: AnyLog = None,
    profile: ProfileOption = None,
) -> Json:
    """Write a recording as CSV or as MCAP.

    Example: cnmctl log export 000001-learn --out learn.csv
    """
    check_writable(out)
    if out.suffix.lower() == ".mcap":
        from cnmd.files.foxglove import write_mcap

        write_mcap(out, _read_any(log, profile))
    elif out.suffix.lower() == ".csv" and not _is_file(log):
        _fetch(log, out)
    else:
        raise BadInput(f"{out}: end it in .mcap, or in .csv for one of the daemon's recordings.")
    say(f"Wrote {out}.")
    return {"file": str(out)}


@app.command()
def render(
    out: Annotated[Path, typer.Option(metavar="FILE.gif", help="Or .webp, or .png.")],
    log: AnyLog = None,
    trust_poses: Annotated[
        bool, typer.Option("--trust-poses", help="Draw its poses as they are, uncorrected.")
    ] = False,
    profile: ProfileOption = None,
) -> Json:
    """Draw a recording as an animation.

    Example: cnmctl log render 000001-learn --out learn.gif
    """
    from cnmd.ctl.animation import SUFFIXES, animate
    from cnmd.ctl.pictures import picture_format

    check_writable(out)
    picture_format(out, SUFFIXES)
    recording = _read_any(log, profile)
    poses = recording.poses
    if not trust_poses:
        from cnmd.jobs.replay import learn_recording

        _, poses = learn_recording(recording, False)
    frames = animate(out, recording, poses)
    say(f"Drew {out}: {frames} frames.")
    return {"file": str(out), "scans": len(recording), "frames": frames}


def _check_outputs(outputs: list[Path | None], inputs: list[Path]) -> None:
    taken = {path.resolve() for path in inputs}
    for path in filter(None, outputs):
        check_writable(path)
        if path.resolve() in taken:
            raise BadInput(f"{path} is named twice, and would be overwritten. Name another file.")
        taken.add(path.resolve())


def _read(log: Path, profile: str | None) -> "Recording":
    from cnmd.files.recording import read_recording
    from cnmd.robot.profile import load_sonar

    return read_recording(log, load_sonar(profile) if profile else None, load_sonar("hero2000"))


def _is_file(log: str | None) -> bool:
    return log is not None and (Path(log).exists() or "." in log or "/" in log)


def _read_any(log: str | None, profile: str | None) -> "Recording":
    if log and _is_file(log):
        return _read(Path(log), profile)
    with TemporaryDirectory() as folder:
        return _read(_fetch(log, Path(folder) / "recording.csv"), profile)


def _fetch(name: str | None, out: Path) -> Path:
    from cnmd.files.disk import write_durably

    found = ask("log.get", name=name)
    write_durably(out, found["text"].encode())
    write_durably(out.with_suffix(".meta.yaml"), found["sidecar"].encode())
    return out
