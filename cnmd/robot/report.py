"""What `doctor` found, as one text that an owner can pass on."""

import os
import platform
import re
from collections.abc import Sequence
from importlib import metadata
from urllib.parse import urlsplit

import yaml

from cnmd.robot.finding import Finding
from cnmd.robot.profile import Profile

VERSION = 1
HEADER = """\
# Written by `cnmctl doctor`: versions, the profile's settings, each check, and all that was
# sent (>) and received (<). It names no user, computer, path or map.
"""


def report(port: str, profile: Profile, findings: Sequence[Finding], transcript: list[str]) -> str:
    """A port's name can hold a user, a serial number or a host, so only its kind is given."""
    real = os.path.realpath(port)
    usual = re.fullmatch(r"/dev/(tty[A-Za-z]+|pts/|rfcomm)\d+", real)
    kind = usual[1].rstrip("/") if usual else urlsplit(port).scheme or "file"
    names = re.compile("|".join(map(re.escape, sorted({port, real}, key=len, reverse=True))))
    checks = [each._replace(detail=names.sub("PORT", each.detail))._asdict() for each in findings]
    kernel = platform.release().split("-")[0]
    contents = {
        "version": VERSION,
        "software": {
            **{name: metadata.version(name) for name in ("cnmd", "pyserial")},
            "python": platform.python_version(),
            "system": f"{platform.system()} {kernel} {platform.machine()}",
        },
        "port": kind,
        "profile": profile.model_dump(mode="json", exclude_unset=True),
        "checks": checks,
    }
    settings = yaml.safe_dump(contents, sort_keys=False, default_flow_style=None, width=100)
    return HEADER + settings + "transcript: |\n" + "".join(f"  {line}\n" for line in transcript)
