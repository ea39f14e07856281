"""The plain tasks on which the method is developed: some with a rule, and some with none."""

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


RULED = Cart, Docking, Gantries, Winch, Lane, Kiln, Motor
FREE = Sluggish, Routine, Thermostat, Chase, Rower, Timid
KNOWN = {task.__name__.lower(): task for task in (*RULED, *FREE)}
