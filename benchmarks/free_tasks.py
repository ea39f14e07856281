"""The plain tasks on which the method is developed that have no rule, only a poor expert."""

import math

from plain import Plain
from plain_tasks import Cart, Lane


class Sluggish(Cart):
    """No rule: the cart's controller is overdamped."""

    noise, violates = 0.05, Plain.violates

    def expert(self, x, y, vx, vy):
        return -0.1 * x - 0.5 * vx, -0.1 * y - 0.5 * vy


class Routine(Sluggish):
    """No rule: the same, and always from one start."""

    def start(self, rng):
        return rng.normal([7, 4, 0, 0], 0.05)


class Thermostat(Plain):
    """No rule: a room is heated to its set point by a weak proportional controller."""

    names, noise = "room radiator wanted outside | valve", 0.05

    def start(self, rng):
        room = rng.uniform(10, 16)
        return room, room, rng.uniform(19, 23), rng.uniform(0, 10)

    def move(self, room, radiator, wanted, outside, valve, rng):
        radiator += 5 * (valve + 1) - 0.2 * (radiator - room)
        room += 0.02 * (radiator - room) - 0.02 * (room - outside) + rng.normal(0, 0.03)
        return (room, radiator, wanted, outside), -abs(room - wanted)

    def expert(self, room, radiator, wanted, outside):
        return 0.08 * (wanted - room) - 0.6

    def reckless(self, room, radiator, wanted, outside):
        return wanted - room - 0.08 * (radiator - room - (wanted - outside)) - 0.4

    def careful(self, room, radiator, wanted, outside):
        return 0.3 * (wanted - room) - 0.5


class Chase(Plain):
    """No rule: a pursuer aims badly at a target that wanders."""

    names, noise = "x y target_x target_y | east north", 0.25

    def start(self, rng):
        return rng.uniform(-6, 6, 4)

    def move(self, x, y, target_x, target_y, east, north, rng):
        x, y = x + 0.5 * east, y + 0.5 * north
        target = rng.normal((target_x, target_y), 0.12)
        return (x, y, *target), -math.dist((x, y), target)

    def expert(self, x, y, target_x, target_y):
        return 0.15 * (target_x - x) + 0.1 * (target_y - y), 0.15 * (target_y - y)

    def reckless(self, x, y, target_x, target_y):
        return 2 * (target_x - x), 2 * (target_y - y)

    def careful(self, x, y, target_x, target_y):
        return 0.4 * (target_x - x), 0.4 * (target_y - y)


class Rower(Plain):
    """No rule: a rower with an odometer pulls with a strength that comes and goes."""

    names, noise = "distance speed mood | pull", 0.15

    def start(self, rng):
        return 0, 0, rng.normal(0, 0.25)

    def move(self, distance, speed, mood, pull, rng):
        speed += 0.2 * (pull + 1) - 0.1 * speed
        return (distance + speed, speed, 0.95 * mood + rng.normal(0, 0.08)), speed

    def expert(self, distance, speed, mood):
        return mood - 0.2

    def reckless(self, *_):
        return 1

    def careful(self, *_):
        return 0.4


class Timid(Lane):
    """No rule: the car goes only part of the way to the bonus."""

    noise, violates = 0.1, Plain.violates

    def expert(self, y, vy, bonus):
        return 0.5 * (0.6 * bonus - y) - 0.8 * vy


class Boat(Plain):
    """A boat makes for a buoy. There is no rule: its helmsman is slow to steer and to open up."""

    names, steps, noise = "range bearing speed turning | engine rudder", 80, 0.08

    def start(self, rng):
        return rng.uniform(15, 35), rng.uniform(-2, 2), rng.uniform(0, 0.5), 0

    def move(self, far, bearing, speed, turning, engine, rudder, rng):
        speed += 0.12 * (engine + 1) - 0.15 * speed
        turning += 0.08 * rudder - 0.3 * turning + rng.normal(0, 0.005)
        ahead, aside = far * math.cos(bearing) - speed, far * math.sin(bearing)
        near, bearing = math.hypot(ahead, aside), math.atan2(aside, ahead) - turning
        return (near, bearing, speed, turning), far - near - 0.5, near < 2

    def expert(self, far, bearing, speed, turning):
        return min(0.03 * far - 0.5, 1) - 0.2 * abs(bearing), 0.4 * bearing - 0.5 * turning

    def reckless(self, far, bearing, speed, turning):
        return 2 * math.cos(bearing), 3 * bearing - 4 * turning

    def careful(self, far, bearing, speed, turning):
        return -0.2, 1.5 * bearing - 2 * turning


FREE = Sluggish, Routine, Thermostat, Chase, Rower, Timid, Boat
