"""The serial driver against the mock: its cost on a sound line, and its conduct on a bad one."""

import argparse
import threading
import time
from contextlib import closing, suppress

import numpy as np

from cnmd.faults import Stopped
from cnmd.mock import Device, World, hall
from cnmd.robot.link import Link
from cnmd.robot.profile import load_profile
from cnmd.space import Move

CIRCLING = Move(turn=1.0, forward=0.3)


def circle(link: Link, device: Device, steps: int, damage: float) -> str:
    device.trouble.lost = device.trouble.changed = damage / 2
    commands, console = link.profile.commands, link.profile.console
    turn, drive = commands.turn.line(CIRCLING.turn), commands.drive.line(CIRCLING.forward)
    drive = console.joined(drive, commands.drive.watch)
    both = console.joined(commands.low_sonar.send, commands.scan.send)
    harmless = {*commands.lines().values(), *console.setup, both}
    uncertain = wrong = 0
    cpu, wall = time.thread_time(), time.monotonic()
    for _ in range(steps):
        device.ran.clear()
        link.scan()
        certain = link.move(CIRCLING).certain
        ran = [line for line in list(device.ran) if line not in harmless]
        uncertain += not certain
        wrong += ran not in [[turn], [turn, drive], *([] if certain else [[]])]
    cpu, wall = time.thread_time() - cpu, time.monotonic() - wall
    device.trouble.lost = device.trouble.changed = 0
    return (
        f"damage {damage:g}: {steps} steps, {wrong} with a damaged or repeated move, "
        f"{uncertain} uncertain; {1e3 * cpu / steps:.2f} ms of CPU and "
        f"{1e3 * wall / steps:.1f} ms of waiting a step"
    )


def interrupt_delay(link: Link, device: Device) -> float:
    """Seconds from asking for a stop in mid-move to the mock's hearing it."""

    def drive() -> None:
        with suppress(Stopped):
            link.move(Move(forward=0.5))

    driver = threading.Thread(target=drive)
    driver.start()
    while not device.shell.moving:
        time.sleep(0.001)
    start = time.monotonic()
    link.interrupt()
    while device.shell.moving:
        time.sleep(0.0002)
    delay = time.monotonic() - start
    driver.join()
    link.halt()
    return delay


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1000)
    options = parser.parse_args()
    profile = load_profile("hero2000")
    for time_scale in 0, 1:
        world = World(hall(options.seed, area=40), profile, options.seed)
        with (
            Device(world, time_scale=time_scale, seed=options.seed) as device,
            closing(Link(device.port, profile)) as link,
        ):
            link.connect()
            if time_scale:
                delays = 1e3 * np.array([interrupt_delay(link, device) for _ in range(50)])
                print(f"interrupt: median {np.median(delays):.1f} ms, worst {delays.max():.1f} ms")
            else:
                print(circle(link, device, options.steps, 0))
                print(circle(link, device, options.steps, 1 / 500))


if __name__ == "__main__":
    main()
