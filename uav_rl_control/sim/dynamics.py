"""One quadrotor as PX4 drives it: the rate loop, allocation, motors with lag and limits, a rigid body and the ground.

It is all scalar arithmetic on rows of numbers, so that the stand-in runs it as it stands, which for one vehicle is
quicker than numpy, and the rig compiles it for thousands.
"""

import math
from typing import Any

from uav_rl_control.attitude.pace import GYRO_LAG_S
from uav_rl_control.geometry.arrays import GRAVITY_M_S2

Row = Any  # a list, or a row of an array
Triple = tuple[float, float, float]
Motors = tuple[float, float, float, float]

# Where each part starts in the row of a vehicle's state,
POSITION, VELOCITY, ATTITUDE, RATE, ROTORS, GYRO, GYRO_SLOPE, RATE_INTEGRAL = 0, 3, 6, 10, 13, 17, 20, 23
GROUNDED, CRASHED, STATE_SIZE = 26, 27, 28
# and in the row that describes its body.
MASS, INERTIA, CENTRE, HOVER_FORCES, DRAG, DRAG_HEIGHT, ARM, ROTOR_TORQUE = 0, 1, 4, 7, 11, 14, 15, 16
IDLE_SPEED, SPEED_SPAN, EXPONENT, MOTOR_LAG, GEAR, RATE_GAIN, MIX, BODY_SIZE = 17, 18, 19, 20, 21, 22, 25, 37

# PX4's motor order, in FLU: front right and rear left turn anticlockwise, so they yaw the body clockwise.
FORWARD, LEFT, YAW = (1.0, -1.0, 1.0, -1.0), (-1.0, 1.0, 1.0, -1.0), (-1.0, -1.0, 1.0, 1.0)
_YAW_MARGIN = 0.15
_CRASH_SPEED_M_S, _CRASH_TILT_COSINE = 3.0, 0.5
RATE_P, RATE_I, RATE_D = (0.15, 0.15, 0.2), (0.2, 0.2, 0.1), (0.003, 0.003, 0.0)  # PX4 1.17's defaults
_MAX_RATE_INTEGRAL = 0.3
_SLOPE_FILTER_S = 0.008  # IMU_DGYRO_CUTOFF, 20 Hz


def rate_loop(state: Row, body: Row, axis: int, wanted_rad_s: float, dt_s: float) -> float:
    """PX4's torque about one axis. dt_s is zero while it is landed, and does not integrate."""
    gain, error = body[RATE_GAIN + axis], wanted_rad_s - state[GYRO + axis]
    integral = state[RATE_INTEGRAL + axis] + gain * RATE_I[axis] * error * dt_s
    state[RATE_INTEGRAL + axis] = integral = min(max(integral, -_MAX_RATE_INTEGRAL), _MAX_RATE_INTEGRAL)
    return min(max(gain * (RATE_P[axis] * error - RATE_D[axis] * state[GYRO_SLOPE + axis]) + integral, -1.0), 1.0)


def mixed(body: Row, roll: float, pitch: float, yaw: float) -> Motors:
    return (
        roll * body[MIX] + pitch * body[MIX + 4] + yaw * body[MIX + 8],
        roll * body[MIX + 1] + pitch * body[MIX + 5] + yaw * body[MIX + 9],
        roll * body[MIX + 2] + pitch * body[MIX + 6] + yaw * body[MIX + 10],
        roll * body[MIX + 3] + pitch * body[MIX + 7] + yaw * body[MIX + 11],
    )


def added(motors: Motors, part: Motors, high: float) -> Motors:
    """With the largest share of part that keeps every motor within 0 and high."""
    share = 1.0
    for motor in range(4):
        room = max(high - motors[motor] if part[motor] > 0 else motors[motor], 0.0)
        if room < share * abs(part[motor]):
            share = room / abs(part[motor])
    a, b, c, d = motors
    return a + share * part[0], b + share * part[1], c + share * part[2], d + share * part[3]


def allocate(body: Row, thrust: float, torque: Triple) -> Motors:
    """As PX4 without air mode: thrust gives way to roll and pitch but is never raised, and yaw comes last."""
    tilt = mixed(body, torque[0], torque[1], 0.0)
    base = max(min(thrust, 1 - max(tilt)), min(thrust, 0.5))
    a, b, c, d = added(added((base, base, base, base), tilt, 1.0), mixed(body, 0.0, 0.0, torque[2]), 1 + _YAW_MARGIN)
    excess = max(a, b, c, d, 1.0) - 1
    return max(a - excess, 0.0), max(b - excess, 0.0), max(c - excess, 0.0), max(d - excess, 0.0)


def spin(state: Row, body: Row, motors: Motors, running: bool, dt_s: float) -> tuple[float, float, Triple]:
    """Returns the rotors' lift, the sum of their speeds as shares of that in hover, and their moment."""
    # Rotors are driven up but only coast down: Gazebo's are twice as slow that way.
    slower = math.exp(-0.75 * dt_s / body[MOTOR_LAG])
    lift = speeds = roll = pitch = yaw = 0.0
    for motor in range(4):
        before = state[ROTORS + motor]
        wanted = body[IDLE_SPEED] + body[SPEED_SPAN] * motors[motor] if running else 0.0
        state[ROTORS + motor] = after = wanted + (before - wanted) * (slower * slower if wanted > before else slower)
        mean = 0.5 * (before + after)
        force = body[HOVER_FORCES + motor] * (mean * mean if body[EXPONENT] == 2 else mean ** body[EXPONENT])
        lift, speeds = lift + force, speeds + after
        roll, pitch, yaw = roll + force * LEFT[motor], pitch - force * FORWARD[motor], yaw + force * YAW[motor]
    return lift, speeds, (body[ARM] * roll, body[ARM] * pitch, body[ROTOR_TORQUE] * yaw)


def turn(state: Row, body: Row, moment: Triple, dt_s: float) -> None:
    p, q, r = state[RATE], state[RATE + 1], state[RATE + 2]
    jx, jy, jz = body[INERTIA], body[INERTIA + 1], body[INERTIA + 2]
    state[RATE] += dt_s * (moment[0] - (jz - jy) * q * r) / jx
    state[RATE + 1] += dt_s * (moment[1] - (jx - jz) * r * p) / jy
    state[RATE + 2] += dt_s * (moment[2] - (jy - jx) * p * q) / jz
    a, b, c = 0.25 * dt_s * (p + state[RATE]), 0.25 * dt_s * (q + state[RATE + 1]), 0.25 * dt_s * (r + state[RATE + 2])
    w, x, y, z = state[ATTITUDE], state[ATTITUDE + 1], state[ATTITUDE + 2], state[ATTITUDE + 3]
    w, x, y, z = (
        w - x * a - y * b - z * c,
        x + w * a + y * c - z * b,
        y + w * b + z * a - x * c,
        z + w * c + x * b - y * a,
    )
    size = math.sqrt(w * w + x * x + y * y + z * z)
    state[ATTITUDE], state[ATTITUDE + 1] = w / size, x / size
    state[ATTITUDE + 2], state[ATTITUDE + 3] = y / size, z / size


def rest(state: Row, body: Row, upright: float) -> None:
    speed = math.sqrt(state[VELOCITY] ** 2 + state[VELOCITY + 1] ** 2 + state[VELOCITY + 2] ** 2)
    if speed > _CRASH_SPEED_M_S or upright < _CRASH_TILT_COSINE:
        state[CRASHED] = 1.0
    w, x, y, z = state[ATTITUDE], state[ATTITUDE + 1], state[ATTITUDE + 2], state[ATTITUDE + 3]
    half_yaw = 0.5 * math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
    for index in range(VELOCITY, ROTORS):
        state[index] = 0.0
    state[POSITION + 2], state[ATTITUDE], state[ATTITUDE + 3] = body[GEAR], math.cos(half_yaw), math.sin(half_yaw)


def move(state: Row, body: Row, motors: Motors, running: bool, wind_m_s: Row, twist_n_m: Row, dt_s: float) -> None:
    """The reference point is the bare airframe's centre of mass. twist_n_m is a torque from outside."""
    lift, speeds, (roll, pitch, yaw) = spin(state, body, motors, running, dt_s)
    w, x, y, z = state[ATTITUDE], state[ATTITUDE + 1], state[ATTITUDE + 2], state[ATTITUDE + 3]
    forward = 1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y)
    left = 2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x)
    up = 2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)
    a, b, c = state[VELOCITY] - wind_m_s[0], state[VELOCITY + 1] - wind_m_s[1], state[VELOCITY + 2] - wind_m_s[2]
    fx = -speeds * body[DRAG] * (a * forward[0] + b * forward[1] + c * forward[2])
    fy = -speeds * body[DRAG + 1] * (a * left[0] + b * left[1] + c * left[2])
    fz = lift - speeds * body[DRAG + 2] * (a * up[0] + b * up[1] + c * up[2])
    cx, cy, cz, height = body[CENTRE], body[CENTRE + 1], body[CENTRE + 2], body[DRAG_HEIGHT]
    moment = (
        roll + twist_n_m[0] - height * fy - cy * fz + cz * fy,
        pitch + twist_n_m[1] + height * fx - cz * fx + cx * fz,
        yaw + twist_n_m[2] - cx * fy + cy * fx,
    )
    turn(state, body, moment, dt_s)
    for axis in range(3):
        pull = (fx * forward[axis] + fy * left[axis] + fz * up[axis]) / body[MASS]
        change = dt_s * (pull - GRAVITY_M_S2 if axis == 2 else pull)
        state[POSITION + axis] += dt_s * (state[VELOCITY + axis] + 0.5 * change)
        state[VELOCITY + axis] += change
    state[GROUNDED] = 1.0 if state[POSITION + 2] <= body[GEAR] else 0.0
    if state[GROUNDED]:
        rest(state, body, up[2])


def sense(state: Row, noise_rad_s: Row, dt_s: float) -> None:
    for axis in range(3):
        slope = (state[RATE + axis] + noise_rad_s[axis] - state[GYRO + axis]) / (dt_s + GYRO_LAG_S)
        state[GYRO + axis] += slope * dt_s
        state[GYRO_SLOPE + axis] += (slope - state[GYRO_SLOPE + axis]) * dt_s / (dt_s + _SLOPE_FILTER_S)


def fly_all(
    states: Row, bodies: Row, orders: Row, by_rates: bool, winds: Row, twists: Row, noises: Row, steps_s: Row
) -> None:
    """orders has each step's thrust, and torque or body rates. The weather repeats if it has fewer rows."""
    for number in range(len(states)):
        state, body, draw = states[number], bodies[number], number % len(winds)
        for step in range(len(steps_s)):
            dt_s, thrust = steps_s[step], min(max(orders[step, number, 0], 0.0), 1.0)
            x, y, z = orders[step, number, 1], orders[step, number, 2], orders[step, number, 3]
            running = math.isfinite(thrust + x + y + z)
            if by_rates and running:
                x, y = rate_loop(state, body, 0, x, dt_s), rate_loop(state, body, 1, y, dt_s)
                z = rate_loop(state, body, 2, z, dt_s)
            move(state, body, allocate(body, thrust, (x, y, z)), running, winds[draw], twists[draw], dt_s)
            sense(state, noises[step, draw], dt_s)


PARTS = (rate_loop, mixed, added, allocate, spin, turn, rest, move, sense)
