"""A simulated robot: floors, sonar and wheels, and a console for them on a pty."""

from cnmd.mock.device import Device
from cnmd.mock.floors import flat, hall, office, room, symmetric_room
from cnmd.mock.home import home
from cnmd.mock.world import World

__all__ = ["Device", "World", "flat", "hall", "home", "office", "room", "symmetric_room"]
