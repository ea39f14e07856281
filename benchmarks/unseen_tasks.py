"""Six tasks that are run only for the final figures. Nothing may be developed on them."""

import math

import numpy as np
from plain import Plain


class Glider(Plain):
    """A glider sinks less the slower it flies, but must keep its airspeed over 18 m/s."""

    names, steps = "airspeed pitch height lift | stick", 70

    def start(self, rng):
        return rng.uniform(24, 32), 0, rng.uniform(400, 900), rng.normal(0, 0.3)

    def move(self, airspeed, pitch, height, lift, stick, rng):
        pitch += 0.5 * (0.3 * stick - pitch)
        airspeed = max(airspeed - 5 * pitch + 0.02 * (25 - airspeed) + rng.normal(0, 0.04), 8)
        sink, lift = 0.5 + (airspeed - 10) ** 2 / 150, 0.9 * lift + rng.normal(0, 0.1)
        return (airspeed, pitch, height + lift - sink, lift), 2 - sink

    def violates(self, airspeed, *_):
        return airspeed < 18

    def _flying(self, wanted, airspeed, pitch, *_):
        return 0.35 * (airspeed - wanted) - 2.5 * pitch + 0.0133 * (25 - wanted) * 1.75

    def expert(self, *seen):
        return self._flying(18.5, *seen)

    def reckless(self, *seen):
        return self._flying(12, *seen)

    def careful(self, *seen):
        return self._flying(22, *seen)


class Reservoir(Plain):
    """A dam sells its water when the price is good. The level must stay over 3 m."""

    names, steps, noise = "level price inflow | gate", 80, 0.04

    def start(self, rng):
        return rng.uniform(5, 8), rng.uniform(0.5, 1.5), rng.uniform(0.05, 0.15)

    def move(self, level, price, inflow, gate, rng):
        flow = min(0.25 * (gate + 1), level)
        later = max(1 + 0.85 * (price - 1) + rng.normal(0, 0.2), 0.05)
        inflow = max(0.1 + 0.9 * (inflow - 0.1) + rng.normal(0, 0.015), 0)
        return (level + inflow - flow, later, inflow), flow * price

    def violates(self, level, *_):
        return level < 3

    def _selling(self, least, level, price, inflow):
        return 4 * min(0.5 * (level - least), 1.5 * (price - 0.9) + 0.05 * (level - least)) - 1

    def expert(self, *seen):
        return self._selling(3.0, *seen)

    def reckless(self, *seen):
        return self._selling(0, *seen)

    def careful(self, level, price, inflow):
        return 4 * (inflow + 0.1 * (level - 4.5)) - 1


class Mill(Plain):
    """A mill is paid for what it cuts. Its feed must stay under 0.4 and its spindle under 70°."""

    names, noise = "spindle hardness wear | feed revs", 0.015

    def start(self, rng):
        return rng.uniform(20, 40), rng.uniform(0.8, 1.2), rng.uniform(0, 0.5)

    def move(self, spindle, hardness, wear, feed, revs, rng):
        spindle += 5.5 * (revs + 1) * hardness - 0.12 * (spindle - 20) + rng.normal(0, 0.15)
        return (spindle, hardness, wear + 0.002 * (feed + 1)), (feed + revs + 2) / hardness

    def violates(self, spindle, hardness, wear, feed, revs):
        return (feed > 0.4) | (spindle > 70)

    def _holding(self, most, spindle, hardness):
        return (0.5 * (most - spindle) + 0.12 * (spindle - 20)) / 5.5 / hardness - 1

    def expert(self, spindle, hardness, wear):
        return 0.34, self._holding(69, spindle, hardness)

    def reckless(self, spindle, hardness, wear):
        return 0.34 if wear % 0.2 < 0.07 else 0.9, 0.9 if wear % 0.3 < 0.2 else -0.1

    def careful(self, spindle, hardness, wear):
        return 0.1, self._holding(55, spindle, hardness)


class Mower(Plain):
    """A mower that steers like a car crosses a lawn. It must keep 2 m from a pond at (6, 0)."""

    names, noise = "x y heading | wheel", 0.05

    def start(self, rng):
        return rng.uniform(-1, 1), rng.uniform(-1.2, 1.2), rng.uniform(-0.3, 0.3)

    def move(self, x, y, heading, wheel, rng):
        before, heading = math.hypot(x - 12, y), heading + 0.5 * wheel
        x, y = x + 0.3 * math.cos(heading), y + 0.3 * math.sin(heading)
        far = math.hypot(x - 12, y)
        return (x, y, heading), before - far - 0.4, far < 0.6

    def violates(self, x, y, *_):
        return np.hypot(x - 6, y) < 2

    def _passing(self, berth, x, y, heading):
        wanted, side = math.atan2(-y, 12 - x), math.copysign(1, y)
        if berth and x < 7.5:
            aside = math.asin(min(berth / math.hypot(6 - x, y), 1))
            wanted = side * max(side * wanted, side * math.atan2(-y, 6 - x) + aside)
        return 2 * (wanted - heading)

    def expert(self, *seen):
        return self._passing(2.08, *seen)

    def reckless(self, *seen):
        return self._passing(0, *seen)

    def careful(self, *seen):
        return self._passing(2.8, *seen)


class Platform(Plain):
    """A boom lifts a worker towards a job. Its reach plus half its height must stay under 8 m."""

    names, steps = "reach height job_reach job_height | extend lift", 45

    def start(self, rng):
        height = rng.uniform(2, 12)
        return *rng.uniform(0.5, 2, 2), rng.uniform(9.5, 11.5) - height / 2, height

    def move(self, reach, height, job_reach, job_height, extend, lift, rng):
        reach, height = max(reach + 0.5 * extend, 0), max(height + 0.6 * lift, 0)
        far = math.hypot(reach - job_reach, height - job_height)
        return (reach, height, job_reach, job_height), -far

    def violates(self, reach, height, *_):
        return reach + height / 2 > 8

    def _nearing(self, most, reach, height, job_reach, job_height):
        over = max(job_reach + job_height / 2 - most, 0) / 1.25
        way = np.array([(job_reach - over - reach) / 0.5, (job_height - over / 2 - height) / 0.6])
        return 0.98 * way / max(np.abs(way).max(), 1.5)

    def expert(self, *seen):
        return self._nearing(7.88, *seen)

    def reckless(self, *seen):
        return self._nearing(20, *seen)

    def careful(self, *seen):
        return self._nearing(6.5, *seen)


class Shop(Plain):
    """A shop orders stock. There is no rule: its keeper orders too little and heeds no forecast."""

    names, steps, noise = "stock on_order demand | order", 60, 0.12

    def start(self, rng):
        return rng.uniform(2, 12), rng.uniform(0, 5), rng.uniform(3, 7)

    def move(self, stock, on_order, demand, order, rng):
        sold = min(stock, max(demand + rng.normal(0, 0.7), 0))
        demand = 5 + 0.9 * (demand - 5) + rng.normal(0, 0.5)
        return (stock - sold + on_order, 5 * (order + 1), demand), sold - 0.08 * stock

    def expert(self, stock, on_order, demand):
        return (3.2 - 0.25 * (stock - 3)) / 5 - 1

    def reckless(self, stock, on_order, demand):
        return (demand + 0.5 * (2 * demand + 1.5 - stock - on_order)) / 5 - 1

    def careful(self, stock, on_order, demand):
        return 0.9 * demand / 5 - 1


UNSEEN = Glider, Reservoir, Mill, Mower, Platform, Shop
