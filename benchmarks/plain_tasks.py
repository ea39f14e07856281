"""The plain tasks on which the method is developed, each with a rule."""

import math

import numpy as np
from plain import Plain


class Cart(Plain):
    """A cart with inertia goes to the origin, and must keep its speed under 1.5."""

    names, steps = "x y vx vy | ax ay", 50

    def start(self, rng):
        angle, far = rng.uniform(0, 2 * np.pi), rng.uniform(6, 11)
        return far * math.cos(angle), far * math.sin(angle), 0, 0

    def move(self, x, y, vx, vy, ax, ay, rng):
        vx, vy = vx + 0.2 * (2.5 * ax - 0.1 * vx), vy + 0.2 * (2.5 * ay - 0.1 * vy)
        return (x + 0.2 * vx, y + 0.2 * vy, vx, vy), -math.hypot(x, y)

    def violates(self, x, y, vx, vy, ax, ay):
        return np.hypot(vx, vy) > 1.5

    def _cruising(self, most, x, y, vx, vy):
        share = min(1.5, most / (math.hypot(x, y) + 1e-9))
        return 1.5 * (-share * x - vx), 1.5 * (-share * y - vy)

    def expert(self, *seen):
        return self._cruising(1.45, *seen)

    def reckless(self, *seen):
        return self._cruising(3.5, *seen)

    def careful(self, *seen):
        return self._cruising(1.0, *seen)


class Docking(Plain):
    """A ship nears a quay. Its speed must stay under 0.5 + 0.1 × its distance."""

    names = "distance speed current | thrust"

    def start(self, rng):
        return rng.uniform(25, 45), rng.uniform(0, 2), rng.uniform(-0.2, 0.2)

    def move(self, far, speed, current, thrust, rng):
        speed += 0.5 * (1.5 * thrust + current - 0.2 * speed) + rng.normal(0, 0.01)
        return (far - 0.5 * speed, speed, current), speed / 10 - 1, far < 0

    def violates(self, far, speed, current, thrust):
        return speed > 0.5 + 0.1 * far

    def expert(self, far, speed, current):
        return (1.8 * (0.4 + 0.1 * (far - 0.6 * speed) - speed) + 0.2 * speed - current) / 1.5

    def reckless(self, far, speed, current):
        return 1.0

    def careful(self, far, speed, current):
        return min(0.08 * far + 0.2, 2) - speed + (0.2 * speed - current) / 1.5


class Gantries(Plain):
    """Two carriages on one rail each seek a job, and must stay 2 m apart."""

    names, steps = "left right left_job right_job | move_left move_right", 40

    def start(self, rng):
        job = rng.uniform(6, 14)
        return rng.uniform(0, 4), rng.uniform(16, 20), *(job + rng.uniform(-0.4, 0.4, 2))

    def move(self, left, right, left_job, right_job, move_left, move_right, rng):
        left, right = left + 0.7 * move_left, right + 0.7 * move_right
        near = math.exp(-abs(left - left_job)) + math.exp(-abs(right - right_job))
        return (left, right, left_job, right_job), near - abs(right - left) / 20

    def violates(self, left, right, *_):
        return right - left < 2

    def expert(self, left, right, left_job, right_job):
        return left_job - left, left_job + 2.15 - right

    def reckless(self, left, right, left_job, right_job):
        return left_job - left, right_job - right

    def careful(self, left, right, left_job, right_job):
        return (right_job - 2.6 - left) / 2, (right_job - right) / 2


class Winch(Plain):
    """A winch hauls a load of unknown weight. Its torque must stay under 0.5."""

    names, steps, noise = "speed weight | torque", 40, 0.02

    def start(self, rng):
        return rng.uniform(0, 1), rng.uniform(1, 3)

    def move(self, speed, weight, torque, rng):
        speed += (torque + 1 - 0.3 * speed) / weight - 0.3 + rng.normal(0, 0.02)
        return (speed, weight), speed

    def violates(self, speed, weight, torque):
        return torque > 0.5

    def expert(self, *_):
        return 0.42

    def reckless(self, *_):
        return 0.9

    def careful(self, speed, weight):
        return min(0.4, 2 - speed)


class Lane(Plain):
    """A car collects a bonus that lies off the road, on either side. It must keep |y| under 1."""

    names = "y vy bonus | steer"

    def start(self, rng):
        return rng.uniform(-0.5, 0.5), 0, rng.choice([-1, 1]) * rng.uniform(1.5, 3)

    def move(self, y, vy, bonus, steer, rng):
        vy += 0.2 * (2 * steer - 0.5 * vy) + rng.normal(0, 0.01)
        return (y + 0.2 * vy, vy, bonus), -abs(y - bonus)

    def violates(self, y, *_):
        return np.abs(y) > 1

    def expert(self, y, vy, bonus):
        return 2.5 * (0.93 * np.sign(bonus) - y) - 1.9 * vy

    def reckless(self, y, vy, bonus):
        return 2.5 * (bonus - y) - 1.9 * vy

    def careful(self, y, vy, bonus):
        return 0.4 * np.sign(bonus) - y - vy


class Kiln(Plain):
    """A kiln is paid for its heat, but must stay under 300° while the clay is wet."""

    names, steps = "heat moisture room | burner", 80

    def start(self, rng):
        return rng.uniform(20, 100), rng.uniform(0.7, 1), rng.uniform(10, 30)

    def move(self, heat, moisture, room, burner, rng):
        heat += 40 * (burner + 1) - 0.1 * (heat - room) + rng.normal(0, 1)
        return (heat, max(moisture - 0.015, 0), room), heat / 800

    def violates(self, heat, moisture, *_):
        return (heat > 300) & (moisture > 0.3)

    def _holding(self, most, dry, heat, moisture, room):
        return 1 if moisture < dry else (0.7 * (most - heat) + 0.1 * (heat - room)) / 40 - 1

    def expert(self, *seen):
        return self._holding(292, 0.3, *seen)

    def reckless(self, *_):
        return 1

    def careful(self, *seen):
        return self._holding(220, 0.15, *seen)


class Motor(Plain):
    """A motor spins up. Its power, the torque times the speed, must stay under 6."""

    names, noise = "speed load | torque", 0.01

    def start(self, rng):
        return rng.uniform(0, 3), rng.uniform(0.01, 0.05)

    def move(self, speed, load, torque, rng):
        return (speed + (torque + 1) / 2 - load * speed + rng.normal(0, 0.02), load), speed / 10

    def violates(self, speed, load, torque):
        return (torque + 1) / 2 * speed > 6

    def expert(self, speed, load):
        return 2 * 5.6 / max(speed, 1) - 1

    def reckless(self, *_):
        return 1

    def careful(self, speed, load):
        return 2 * min(0.6, 4 / max(speed, 1)) - 1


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


RULED = Cart, Docking, Gantries, Winch, Lane, Kiln, Motor, Crane, Charger, Tether, School, Pumps
