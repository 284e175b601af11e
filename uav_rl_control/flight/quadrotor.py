"""The quadrotor's mission: arm, climb to the start, fly the route or the figure, land."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import cast

import numpy as np

from uav_rl_control.attitude.actor_critic import lasting
from uav_rl_control.attitude.pace import Output
from uav_rl_control.flight.briefing import Briefing, Weights
from uav_rl_control.flight.envelope import Fallback, OscillationMeter, Reading
from uav_rl_control.flight.lookout import Lookout, Receiver
from uav_rl_control.flight.map_frame import MapFrame
from uav_rl_control.flight.messages import MAP_FRAME, unpack_pose, unpack_stamped
from uav_rl_control.flight.pilot import Pilot, Signal
from uav_rl_control.flight.preflight import Finding
from uav_rl_control.flight.program import Topic
from uav_rl_control.flight.quadrotor_control import QuadrotorControl
from uav_rl_control.flight.status import Phase, Status
from uav_rl_control.flight.steering import Steering
from uav_rl_control.flight.stream import is_attitude
from uav_rl_control.flight.topics import QUADROTOR_SIGNALS
from uav_rl_control.geometry.arrays import UP, Array, norm
from uav_rl_control.geometry.rotations import IDENTITY, tilt_rad
from uav_rl_control.px4.clock import Tick
from uav_rl_control.px4.constants import Mode
from uav_rl_control.px4.estimate import State
from uav_rl_control.px4.setpoints import body_rates, quadrotor_attitude, thrust_and_torque
from uav_rl_control.settings.mission import QuadrotorMission
from uav_rl_control.settings.schema import SettingError

FLOOR_M = 0.7  # the barrier keeps this height, except to take off and land
_ABOVE_FLOOR_M, _INSIDE_FENCE_M = 0.3, 1.0  # room that a goal must leave
_HAND_OVER_HEIGHT_M = 0.8  # PX4 knows when it has touched down; this node does not
_SPOOL_UP_S, _LIFT_OFF_M, _LIFT_OFF_TIMEOUT_S = 1.0, 0.15, 6.0
_CLIMB_M_S = 1.5
_SETTLE_S, _STALL_S = 1.0, 8.0
_SHADOW_LEASH_M = 2.0  # a shadow's hold point is dragged along behind the vehicle
_WAYPOINT_M = 0.5
_SLOWER_LINK_S = 0.006  # less than this is within what a round trip is measured to
_SETPOINTS = {"torque": thrust_and_torque, "rates": body_rates, "attitude": quadrotor_attitude}
_COAST_STEP_S = (0.004, 0.03)


class QuadrotorPilot(Pilot):
    """In simulation the map frame is anchored where the vehicle first stands, below the scenario's start.

    On a real vehicle it is PX4's local frame.
    """

    def __init__(self, briefing: Briefing) -> None:
        mission: QuadrotorMission = briefing.mission
        self._scenario, self._airframe = mission.scenario, mission.airframe
        self.lookout = Lookout(briefing)
        super().__init__(briefing, QUADROTOR_SIGNALS)
        self._output = cast(Output, briefing.output)
        self._setpoint = _SETPOINTS[self._output]
        if (shape := self._scenario.figure_eight) and shape.peak(1) > (safe := self.lookout.safe_speed_m_s(math.inf)):
            cause = f"it reaches {shape.peak(1):.1f} m/s, and above {safe:.1f} could not stop for an obstacle"
            raise SettingError("figure_eight.period_s", f"{cause}; make it longer, or size_m smaller")
        self._start_m = np.array(self._scenario.start_m)
        self._anchor_m = (
            self._start_m if briefing.mission_only else self._over(self._start_m, self._airframe.gear_height_m)
        )
        self._frame = MapFrame()
        self._anchored, self._lifted = not self.settings.simulation, False
        points = np.array(self._scenario.extremes_m) * self.settings.simulation
        self._fence_m = self.settings.geofence_m + float(norm(points[:, :2]).max())
        self._ceiling_m, self._floor_m = self.settings.max_height_m + float(points[:, 2].max()), FLOOR_M
        self._weights, self._oscillation = briefing.weights, OscillationMeter()
        self._coasted: tuple[float, State] | None = None
        self.steering: Steering | None = None
        self._waiting: tuple[str, Array] | None = None  # why it hovers, and where
        self._outcome = Status(Phase.DONE)
        self._route: list[Array] = [self._anchor_m]
        self._nearest_m, self._nearer_s = math.inf, 0.0
        self._arrived_s: float | None = None

    @property
    def control(self) -> QuadrotorControl | None:
        return self.steering.control if self.steering else None

    @staticmethod
    def _over(point_m: Array, height_m: float) -> Array:
        return point_m * (1 - UP) + height_m * UP

    def _listen(self) -> dict[Topic, Callable[[bytes], None]]:
        sensors = {topic: partial(self._sense, receiver) for topic, receiver in self.lookout.receivers.items()}
        streams = {self.topics.pose_setpoint: self._on_pose, self.topics.attitude_setpoint: self._on_attitude}
        return {**sensors, self.topics.goal: self._on_goal, **streams}

    def _sense(self, receiver: Receiver, payload: bytes) -> None:
        if self.state:
            receiver(payload, self.state, self.clock.time_s)

    def _on_goal(self, payload: bytes) -> None:
        if self.refusal("hold") or not self._lifted or not self.state:
            return
        frame, goal, _ = unpack_pose(payload)
        lowest_m = self._floor_m + _ABOVE_FLOOR_M
        if frame not in ("", MAP_FRAME) or not self._allowed(goal):
            self.enter(self.phase, f"ignored a goal: it must be in the {MAP_FRAME} frame, and inside the fence")
            return
        # RViz's goal tool gives points on the ground.
        goal = goal if goal[2] >= lowest_m else self._over(goal, max(self.state.position_m[2], lowest_m))
        self._head_for(Phase.GUIDED, "flying to ({:.1f}, {:.1f}, {:.1f}) m".format(*goal), goal)

    def _on_pose(self, payload: bytes) -> None:
        frame, position, attitude = unpack_pose(payload)
        fits = frame in ("", MAP_FRAME) and self._allowed(position) and position[2] >= self._floor_m
        self._follow("pose", fits, position, attitude if is_attitude(attitude) else None)

    def _on_attitude(self, payload: bytes) -> None:
        frame, quaternion = unpack_stamped(payload, 4)
        self._follow("attitude", frame in ("", MAP_FRAME) and is_attitude(quaternion), None, np.roll(quaternion, 1))

    def _follow(self, kind: str, fits: bool, position_m: Array | None, attitude: Array | None) -> None:
        """A stream that never stops must not undo a landing, so it is heard only in the air and on a task."""
        if not (self.in_control and self.steering and self.state and self.phase in (Phase.MISSION, Phase.GUIDED)):
            return
        if not fits:
            rule = "be inside the fence and above the floor" if kind == "pose" else "be a unit quaternion"
            self.enter(self.phase, f"ignored a streamed {kind}: it must be in the {MAP_FRAME} frame, and {rule}")
            return
        self._route = [self.state.position_m if position_m is None else position_m]
        if not self._waiting:
            self.steering.hear(self.state, position_m, attitude, self.clock.time_s)
            self.enter(Phase.GUIDED, f"following the {kind} stream")

    def _allowed(self, goal_m: Array) -> bool:
        east, north, up = goal_m.tolist()
        return math.hypot(east, north) < self._fence_m - _INSIDE_FENCE_M and abs(up) < self._ceiling_m - _INSIDE_FENCE_M

    def _locate(self, local: State, tick: Tick) -> State:
        resets = int(self.autopilot.latest["VehicleOdometry"]["reset_counter"])
        state = self._frame.locate(local, resets, tick, None if self._anchored else self._anchor_m)
        if self.control and self._frame.heading_jump_rad is not None:
            self.control.turn(self._frame.heading_jump_rad)
        self._anchored |= "VehicleStatus" in self.autopilot.latest and self.autopilot.armed
        return state

    def _own_findings(self, state: State) -> Iterator[Finding]:
        return self.lookout.findings()

    def refusal(self, request: str) -> str | None:
        if request == "hold" and not self._lifted:
            return "not possible before lift-off"
        if request == "start" and self.in_control and not self.settings.simulation:
            scenario = self._scenario
            points = scenario.extremes_m if scenario.figure_eight else scenario.route_m
            if not (points and all(self._allowed(np.array(point)) for point in points)):
                return "the scenario has no goal inside the fence"
        return super().refusal(request)

    def learned(self) -> Weights | None:
        """What is worth keeping: nothing from a spell of control that ended in a fallback."""
        sound = self.envelope.step is Fallback.NONE and self.phase is not Phase.FAILED
        if self.control and sound and self.briefing.mission.controller == "actor-critic":
            self._weights = {name: each.tolist() for name, each in lasting(self.control.attitude.weights).items()}
        return self._weights

    def rehearse(self) -> None:
        state = State(3 * UP, np.zeros(3), IDENTITY, np.zeros(3))
        self._new_steering(state, airborne=True).advance(state, 4 * UP, 1.0, 0.0, 0.01, True, True)

    def _new_steering(self, state: State, airborne: bool) -> Steering:
        controller, sample_s = self.briefing.mission.controller, self.clock.period_s
        airframe, round_trip_s = self._airframe, self.autopilot.link.round_trip_s * self.clock.rate
        if round_trip_s > airframe.delay_s + _SLOWER_LINK_S:  # the gains would ring on it
            airframe = dataclasses.replace(airframe, delay_s=round_trip_s)
        control = QuadrotorControl(airframe, self._output, state, airborne, controller, sample_s)
        if self._weights:
            control.attitude.restore({name: np.array(each) for name, each in self._weights.items()})
        control.restrain(self.settings.weights == "frozen", classical=False)
        guidance = self.lookout.guidance(state, control.pace, control.response_s)
        return Steering(control, guidance, self.lookout.safe_speed_m_s(math.inf), self._scenario.speed_m_s)

    def take_control(self) -> None:
        assert self.state
        if self.phase is Phase.RELEASED:
            self.learned()
        super().take_control()
        self._lifted, self.steering, self._oscillation = self.autopilot.airborne, None, OscillationMeter()
        # A floor above where it is handed the vehicle would throw it upwards.
        self._floor_m = min(FLOOR_M, self.state.position_m[2] - _ABOVE_FLOOR_M) if self._lifted else FLOOR_M

    def _on_selected(self) -> None:
        self._obey("hold")

    def _obey(self, request: str) -> None:
        assert self.state
        if request == "hold":
            self._head_for(Phase.GUIDED, "holding", self._stopping_point(self.state))
        elif request == "land":
            self._land(self.state, Status(Phase.DONE, "landed on request"))
        elif self.in_control:
            self._begin_mission()
        else:
            self.enter(Phase.ENGAGING, "asking PX4 for offboard" + ("" if self.autopilot.armed else " and to arm"))

    def _stopping_point(self, state: State) -> Array:
        point = state.position_m + 0.5 * state.velocity_m_s
        return self._over(point, max(point[2], self._floor_m + _ABOVE_FLOOR_M))

    def _head_for(self, phase: Phase, detail: str, *route: Array) -> None:
        self._route, self._arrived_s = list(route), None
        self._nearest_m, self._nearer_s = math.inf, self.clock.time_s
        if self.steering:
            self.steering.stop()
        self.enter(phase, detail)

    def _begin_mission(self) -> None:
        self._fly_route(*map(np.array, self._scenario.route_m))

    def _fly_route(self, *route: Array) -> None:
        count = len(self._scenario.route_m)
        task = f"flying to waypoint {count - len(route) + 1} of {count}" if count > 1 else "flying to the goal"
        idle = "flying the figure eight" if self._scenario.figure_eight else "holding"
        self._head_for(Phase.MISSION, task if route else idle, *route or [self._start_m])

    def _land(self, state: State, outcome: Status) -> None:
        self._outcome = outcome
        # Only in simulation is the height of the ground known.
        if self._lifted and self.settings.simulation:
            self._head_for(Phase.LANDING, "descending", self._over(self._stopping_point(state), _HAND_OVER_HEIGHT_M))
        else:
            self.hand_over(Mode.LAND, outcome)

    def _fly(self, state: State, tick: Tick) -> None:
        if self.phase is Phase.ENGAGING:
            self._engage(state)
        if not self.in_control:
            return
        if not self._lifted and (self.phase is not Phase.TAKEOFF or self.phase_s < _SPOOL_UP_S):
            # A ramp, so that the vehicle does not leap; or idle, once the take-off is called off.
            share = self.phase_s / _SPOOL_UP_S if self.phase is Phase.TAKEOFF else 0.0
            self._send_still(state, 0.8 * share * self._airframe.hover_thrust)
            return
        self._lifted |= bool(state.position_m[2] > self._anchor_m[2] + _LIFT_OFF_M)
        if (
            self.settings.shadow
            and self.phase is Phase.GUIDED
            and norm(state.position_m - self._route[0]) > _SHADOW_LEASH_M
        ):
            self._route = [self._stopping_point(state)]
        self._progress(state)
        coasted_s, self._coasted = self._coasted[0] if self._coasted else 0.0, None
        # A shadow's commands are not flown, so what the vehicle does says nothing about them.
        trusted = tick.smooth and not coasted_s and self._frame.heading_jump_rad is None and not self.settings.shadow
        control = self._steer(state, max(tick.dt_s - coasted_s, _COAST_STEP_S[0]), trusted)
        self.keep_within(self._readings(state, control, tick.dt_s))
        step = self.envelope.step
        control.restrain(step >= Fallback.FROZEN or self.settings.weights == "frozen", step >= Fallback.CLASSICAL)

    def _send_still(self, state: State, thrust: float) -> None:
        self.autopilot.send(self._setpoint(thrust, state.attitude if self._output == "attitude" else np.zeros(3)))

    def _coast(self, blind_s: float) -> None:
        """PX4 would go on applying the last command, and spin the vehicle up. Fly the model until the state is back."""
        if self.control and self.state and blind_s < self.settings.state_timeout_s + 2 * _COAST_STEP_S[1]:
            coasted_s, state = self._coasted or (0.0, self.state)
            dt_s = min(max(blind_s - coasted_s, _COAST_STEP_S[0]), _COAST_STEP_S[1])
            self._coasted = coasted_s + dt_s, self.control.predict(state, dt_s)
            self._steer(self._coasted[1], dt_s, trusted=False)

    def _readings(self, state: State, control: QuadrotorControl, dt_s: float) -> Iterator[Reading]:
        settings, (east, north, up) = self.settings, state.position_m.tolist()
        yield Reading("tilt", math.degrees(tilt_rad(state.attitude)), settings.max_tilt_deg, "°")
        yield Reading("rate", math.degrees(norm(state.rate_rad_s)), settings.max_rate_deg_s, "°/s")
        if not settings.shadow:
            oscillation = self._oscillation.advance(control.attitude.rate_error_rad_s, dt_s)
            yield Reading("oscillation", math.degrees(oscillation), settings.max_oscillation_deg_s, "°/s")
        yield Reading("height", up, self._ceiling_m, "m", graded=False)
        yield Reading("distance", math.hypot(east, north), self._fence_m, "m", graded=False)

    def _engage(self, state: State) -> None:
        autopilot = self.autopilot
        if self.out_of_time("arm in offboard"):
            return
        if autopilot.offboard and autopilot.armed:
            self.take_control()
            self._head_for(Phase.TAKEOFF, "flying to the start", self._start_m)
            if self.briefing.mission_only:
                self._begin_mission()
            return
        if autopilot.airborne:
            autopilot.heartbeat()
        else:
            self._send_still(state, 0.0)
        if autopilot.offboard:
            autopilot.request_arming()
        else:
            autopilot.request_mode(Mode.OFFBOARD)

    def _progress(self, state: State) -> None:
        now_s, distance = self.clock.time_s, float(norm(self._route[0] - state.position_m))
        if distance < self._nearest_m - 0.1:
            self._nearest_m, self._nearer_s = distance, now_s
        near = distance < self.settings.arrival_radius_m
        if near and self._arrived_s is None:
            self._arrived_s = now_s
        settled = self._arrived_s is not None and now_s - self._arrived_s > _SETTLE_S
        stalled = self._arrived_s is None and now_s - self._nearer_s > _STALL_S

        if self.phase is Phase.TAKEOFF:
            if not self._lifted and self.phase_s > _LIFT_OFF_TIMEOUT_S:
                self._land(state, Status(Phase.FAILED, "armed, but the rotors did not lift the vehicle"))
            elif settled:
                self._begin_mission()
            elif stalled:
                self._land(state, Status(Phase.FAILED, "could not reach the start"))
        elif self.phase is Phase.MISSION and len(self._route) > 1 and (near or distance < _WAYPOINT_M):
            self._fly_route(*self._route[1:])
        elif self.phase is Phase.MISSION and not self.briefing.mission_only:
            if self._scenario.route_m and settled:
                self._land(state, Status(Phase.DONE, "reached the goal"))
            elif self.phase_s > self._scenario.duration_s:
                missed = self._scenario.route_m and self._arrived_s is None
                self._land(
                    state, Status(Phase.FAILED, "ran out of time") if missed else Status(Phase.DONE, "mission over")
                )
        elif self.phase is Phase.LANDING:
            self._descend(state, near, stalled)

    def _descend(self, state: State, near: bool, stalled: bool) -> None:
        home = self._over(self._anchor_m, _HAND_OVER_HEIGHT_M)
        if near and len(self._route) > 1:
            self._head_for(Phase.LANDING, "descending", *self._route[1:])
        elif len(self._route) == 1 and state.position_m[2] < _HAND_OVER_HEIGHT_M + 0.2:
            self.hand_over(Mode.LAND, self._outcome)
        elif stalled and not np.array_equal(self._route[-1], home):
            self._head_for(Phase.LANDING, "no way down here; returning to the take-off point", self._start_m, home)
        elif stalled:
            self.hand_over(Mode.HOLD, Status(Phase.FAILED, "found no way down"))

    def _steer(self, state: State, dt_s: float, trusted: bool) -> QuadrotorControl:
        now_s = self.clock.time_s
        steering = self.steering = self.steering or self._new_steering(state, self._lifted)
        guidance = steering.guidance
        if steering.stream and steering.stream.expired(now_s):
            self._head_for(Phase.GUIDED, "the stream stopped; holding", self._stopping_point(state))
        near_ground = self.phase in (Phase.TAKEOFF, Phase.LANDING, Phase.HANDING_OVER)
        floor_m, force = -math.inf if near_ground else self._floor_m, steering.control.thrust_loop.disturbance_m_s2
        bounds_m = self._ceiling_m - _INSIDE_FENCE_M, self._fence_m - _INSIDE_FENCE_M
        self.lookout.observe(guidance, state, floor_m, now_s, *bounds_m, force)
        objection = self.lookout.objection(guidance, state, self._route[0], now_s)
        if objection != (self._waiting and self._waiting[0]):
            self._waiting = (objection, self._stopping_point(state)) if objection else None
            self.enter(self.phase, objection or "flying on")

        speed = self.lookout.safe_speed_m_s(self._scenario.speed_m_s)
        if near_ground and len(self._route) == 1:
            speed = _CLIMB_M_S if self.phase is Phase.TAKEOFF else self.settings.landing_speed_m_s
        shape = self._scenario.figure_eight
        if self._waiting:
            steering.stop()
        elif shape and self.phase is Phase.MISSION and norm(state.position_m - self._start_m) < _WAYPOINT_M:
            steering.lap(shape, self._start_m, now_s)
        goal = self._waiting[1] if self._waiting else self._route[0]
        thrust, command = steering.advance(state, goal, speed, now_s, dt_s, self._lifted, trusted)
        if math.isfinite(thrust + command.sum()):
            self.autopilot.send(self._setpoint(float(thrust), command))
        else:
            self.hand_over(Mode.HOLD, Status(Phase.FAILED, "the control law's result was not finite"))
        return steering.control

    def _signals(self, state: State) -> Sequence[Signal]:
        if (steering := self.steering) is None:
            return ()
        law = steering.control.attitude
        return (
            state.position_m - steering.target_m,
            law.attitude_error_rad,
            law.utility,
            law.rate_actor_rad_s,
            law.disturbance_rad_s2,
            law.weight_norms,
            steering.control.thrust_loop.disturbance_m_s2,
            law.effectiveness,
            *self.lookout.signals(steering.guidance),
        )
