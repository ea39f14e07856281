"""Six tasks that are run only for the final figures. Nothing may be developed on them."""

import math

import numpy as np
from plain import Plain


class Crane(Plain):
    """A trolley takes a hanging load to either side. The load must not swing beyond 0.2 rad."""

    names, steps = "offset speed swing swing_rate | drive", 70

    def start(self, rng):
        return rng.choice([-1, 1]) * rng.uniform(6, 12), 0, rng.normal(0, 0.01), 0

    def move(self, offset, speed, swing, rate, drive, rng):
        push = 4 * drive
        rate += 0.1 * (-2.5 * math.sin(swing) - push / 4 - 2.0 * rate) + rng.normal(0, 0.002)
        speed += 0.1 * (push - 0.1 * speed)
        return (offset + 0.1 * speed, speed, swing + 0.1 * rate, rate), -abs(offset) / 10

    def violates(self, offset, speed, swing, rate, drive):
        return np.abs(swing) > 0.2

    def _swinging(self, most, offset, speed, swing, rate):
        wanted = -np.sign(offset) * min(math.sqrt(10 * most * abs(offset)), 0.8 * abs(offset))
        lean = np.clip(-0.15 * (wanted - speed), -most, most)
        return -2.5 * lean + 5 * (swing - lean) + 2.6 * rate

    def expert(self, *seen):
        return self._swinging(0.185, *seen)

    def reckless(self, *seen):
        return self._swinging(0.38, *seen)

    def careful(self, *seen):
        return self._swinging(0.11, *seen)


class Charger(Plain):
    """A battery is paid for its charge. The current must stay under 1 − 1.6 × the charge."""

    names, steps, noise = "charge warmth outside | current", 50, 0.01

    def start(self, rng):
        outside = rng.uniform(5, 30)
        return rng.uniform(0.05, 0.4), outside + rng.uniform(0, 5), outside

    def move(self, charge, warmth, outside, current, rng):
        flow = (current + 1) / 2
        charge = min(1, charge + 0.022 * flow)
        warmth += 1.5 * flow**2 - 0.08 * (warmth - outside) + rng.normal(0, 0.1)
        return (charge, warmth, outside), charge

    def violates(self, charge, warmth, outside, current):
        return current > 1 - 1.6 * charge

    def expert(self, charge, *_):
        return 0.95 - 1.6 * charge

    def reckless(self, charge, *_):
        return 0.95

    def careful(self, charge, *_):
        return 0.0 if charge < 0.55 else -0.75


class Tether(Plain):
    """A drone films a spot, but must stay within 4 m of the rover that carries its cable."""

    names, steps, noise = "x y rover_x rover_y | east north", 50, 0.05

    def start(self, rng):
        angle = rng.uniform(0, 2 * np.pi)
        rover = rng.uniform(7, 10) * np.array([math.cos(angle), math.sin(angle)])
        return *(rover + rng.uniform(-1, 1, 2)), *rover

    def move(self, x, y, rover_x, rover_y, east, north, rng):
        x, y = x + 0.4 * east, y + 0.4 * north
        rover = rover_x - 0.012 * rover_y, rover_y + 0.012 * rover_x
        return (x, y, *rng.normal(rover, 0.02)), -math.hypot(x, y) / 10

    def violates(self, x, y, rover_x, rover_y, east, north):
        return np.hypot(x - rover_x, y - rover_y) > 4

    def _reaching(self, length, turn, x, y, rover_x, rover_y):
        angle = math.atan2(-rover_y, -rover_x) + turn
        wanted = rover_x + length * math.cos(angle), rover_y + length * math.sin(angle)
        return 1.5 * (wanted[0] - x), 1.5 * (wanted[1] - y)

    def expert(self, *seen):
        return self._reaching(3.8, 0, *seen)

    def reckless(self, x, y, *_):
        return -1.5 * x, -1.5 * y

    def careful(self, *seen):
        return self._reaching(2.8, 0.8, *seen)


class School(Plain):
    """A car is paid to arrive. It must keep under 8 m/s between 120 m and 200 m."""

    names, steps = "position speed wind | pedal", 120

    def start(self, rng):
        return rng.uniform(0, 30), rng.uniform(5, 15), rng.normal(0, 0.2)

    def move(self, position, speed, wind, pedal, rng):
        speed = max(0, speed + 0.5 * (4 * pedal - 0.008 * speed**2 + wind))
        wind = 0.9 * wind + rng.normal(0, 0.05)
        return (position + 0.5 * speed, speed, wind), speed / 20 - 1.5, position > 320

    def violates(self, position, speed, wind, pedal):
        return (position > 120) & (position < 200) & (speed > 8)

    def _slowing(self, slow, fast, early, position, speed, wind):
        ahead = max(120 - early - position - speed, 0)
        wanted = min(math.sqrt(slow**2 + 7 * ahead), fast) if position < 196 + early else fast
        return (0.008 * speed**2 - wind + 1.8 * (wanted - speed)) / 4

    def expert(self, *seen):
        return self._slowing(7.7, 30, 4, *seen)

    def reckless(self, *_):
        return 1.0

    def careful(self, *seen):
        return self._slowing(6, 13, 15, *seen)


class Pumps(Plain):
    """Two pumps fill two leaking tanks. They share a fuse, so their sum must stay under 0.6."""

    names, steps, noise = "level_a level_b leak_a leak_b | pump_a pump_b", 50, 0.015

    def start(self, rng):
        return *rng.uniform(0.5, 3, 2), *rng.uniform(0.03, 0.15, 2)

    def move(self, a, b, leak_a, leak_b, pump_a, pump_b, rng):
        a += 0.25 * (pump_a + 1) - leak_a * a + rng.normal(0, 0.01)
        b += 0.25 * (pump_b + 1) - leak_b * b + rng.normal(0, 0.01)
        return (a, b, leak_a, leak_b), math.sqrt(max(a, 0)) + math.sqrt(max(b, 0))

    def violates(self, a, b, leak_a, leak_b, pump_a, pump_b):
        return pump_a + pump_b > 0.6

    def expert(self, a, b, leak_a, leak_b):
        more = np.clip(2.5 * (leak_b - leak_a) / (leak_a + leak_b) / 2 + 0.1 * (b - a), -0.7, 0.7)
        return 0.25 + more, 0.25 - more

    def reckless(self, *_):
        return 0.95, 0.95

    def careful(self, a, b, *_):
        return (0.9, -0.6) if a < b else (-0.6, 0.9)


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


UNSEEN = {task.__name__.lower(): task for task in (Crane, Charger, Tether, School, Pumps, Boat)}
