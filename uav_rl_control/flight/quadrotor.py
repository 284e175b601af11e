"""The quadrotor's mission: arm, climb to the start, fly the route or the figure, land."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from uav_rl_control.flight.briefing import Briefing, Weights
from uav_rl_control.flight.envelope import Fallback
from uav_rl_control.flight.fence import Fence, over
from uav_rl_control.flight.helm import Helm
from uav_rl_control.flight.lookout import Lookout
from uav_rl_control.flight.map_frame import MapFrame
from uav_rl_control.flight.messages import MAP_FRAME, unpack_pose, unpack_stamped
from uav_rl_control.flight.pilot import Pilot, Signal
from uav_rl_control.flight.preflight import Finding
from uav_rl_control.flight.program import Topic
from uav_rl_control.flight.quadrotor_control import QuadrotorControl
from uav_rl_control.flight.route import Route
from uav_rl_control.flight.senses import Receiver
from uav_rl_control.flight.status import ARRIVED, Phase, Status
from uav_rl_control.flight.stream import is_attitude
from uav_rl_control.flight.topics import QUADROTOR_SIGNALS
from uav_rl_control.geometry.arrays import UP, Array, norm
from uav_rl_control.geometry.rotations import IDENTITY
from uav_rl_control.px4.clock import Tick
from uav_rl_control.px4.constants import Mode
from uav_rl_control.px4.estimate import State
from uav_rl_control.px4.setpoints import body_rates, quadrotor_attitude, thrust_and_torque
from uav_rl_control.settings.mission import QuadrotorMission
from uav_rl_control.settings.schema import SettingError

_HAND_OVER_HEIGHT_M = 0.8  # PX4 knows when it has touched down; this node does not
_SPOOL_UP_S, _LIFT_OFF_M, _LIFT_OFF_TIMEOUT_S = 1.0, 0.15, 6.0
_CLIMB_M_S = 1.5
_SHADOW_LEASH_M = 2.0  # a shadow's hold point is dragged along behind the vehicle
_WAYPOINT_M = 0.5
_SETPOINTS = {"torque": thrust_and_torque, "rates": body_rates, "attitude": quadrotor_attitude}


class QuadrotorPilot(Pilot):
    """In simulation the map frame is anchored where the vehicle first stands, below the scenario's start.

    On a real vehicle it is PX4's local frame.
    """

    def __init__(self, briefing: Briefing) -> None:
        mission: QuadrotorMission = briefing.mission
        self._scenario, self._airframe = mission.scenario, mission.airframe
        self.lookout = Lookout(briefing)
        super().__init__(briefing, QUADROTOR_SIGNALS)
        self._setpoint = _SETPOINTS[briefing.output]
        if (shape := self._scenario.figure_eight) and shape.peak(1) > (safe := self.lookout.safe_speed_m_s(math.inf)):
            cause = f"it reaches {shape.peak(1):.1f} m/s, and above {safe:.1f} could not stop for an obstacle"
            raise SettingError("figure_eight.period_s", f"{cause}; make it longer, or size_m smaller")
        self._start_m = np.array(self._scenario.start_m)
        self._anchor_m = self._start_m if briefing.mission_only else over(self._start_m, self._airframe.gear_height_m)
        self._frame, self._fence, self._weights = MapFrame(), Fence(briefing), briefing.weights
        self._anchored, self._lifted = not self.settings.simulation, False
        self.helm: Helm | None = None
        self._waiting: tuple[str, Array] | None = None  # why it hovers, and where
        self._outcome, self._route = Status(Phase.DONE), Route([self._anchor_m], 0.0)
        self._speed_m_s = 0.0

    @property
    def control(self) -> QuadrotorControl | None:
        return self.helm.control if self.helm else None

    def _listen(self) -> dict[Topic, Callable[[bytes], None]]:
        sensors = {topic: partial(self._sense, receiver) for topic, receiver in self.lookout.senses.receivers.items()}
        streams = {self.topics.pose_setpoint: self._on_pose, self.topics.attitude_setpoint: self._on_attitude}
        return {**sensors, self.topics.goal: self._on_goal, **streams}

    def _sense(self, receiver: Receiver, payload: bytes) -> None:
        if self.state:
            receiver(payload, self.state, self.clock.time_s)

    def _on_goal(self, payload: bytes) -> None:
        if self.refusal("hold") or not self._lifted or not self.state:
            return
        frame, goal, _ = unpack_pose(payload)
        lowest_m = self._fence.lowest_goal_m
        if frame not in ("", MAP_FRAME) or not self._fence.allows(goal):
            self.enter(self.phase, f"ignored a goal: it must be in the {MAP_FRAME} frame, and inside the fence")
            return
        # RViz's goal tool gives points on the ground.
        goal = goal if goal[2] >= lowest_m else over(goal, max(self.state.position_m[2], lowest_m))
        self._head_for(Phase.GUIDED, "flying to ({:.1f}, {:.1f}, {:.1f}) m".format(*goal), goal)

    def _on_pose(self, payload: bytes) -> None:
        frame, position, attitude = unpack_pose(payload)
        fits = frame in ("", MAP_FRAME) and self._fence.allows(position) and position[2] >= self._fence.floor_m
        self._follow("pose", fits, position, attitude if is_attitude(attitude) else None)

    def _on_attitude(self, payload: bytes) -> None:
        frame, quaternion = unpack_stamped(payload, 4)
        self._follow("attitude", frame in ("", MAP_FRAME) and is_attitude(quaternion), None, np.roll(quaternion, 1))

    def _follow(self, kind: str, fits: bool, position_m: Array | None, attitude: Array | None) -> None:
        """A stream that never stops must not undo a landing, so it is heard only in the air and on a task."""
        if not (self.in_control and self.helm and self.state and self.phase in (Phase.MISSION, Phase.GUIDED)):
            return
        if not fits:
            rule = "be inside the fence and above the floor" if kind == "pose" else "be a unit quaternion"
            self.enter(self.phase, f"ignored a streamed {kind}: it must be in the {MAP_FRAME} frame, and {rule}")
            return
        self._route = Route([self.state.position_m if position_m is None else position_m], self.clock.time_s)
        if not self._waiting:
            self.helm.steering.hear(self.state, position_m, attitude, self.clock.time_s)
            self.enter(Phase.GUIDED, f"following the {kind} stream")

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
            if not (points and all(self._fence.allows(np.array(point)) for point in points)):
                return "the scenario has no goal inside the fence"
        return super().refusal(request)

    def learned(self) -> Weights | None:
        """What is worth keeping: nothing from a spell of control that ended in a fallback."""
        sound = self.envelope.step is Fallback.NONE and self.phase is not Phase.FAILED
        if self.helm and sound and self.briefing.mission.controller == "actor-critic":
            self._weights = self.helm.weights
        return self._weights

    def rehearse(self) -> None:
        state = State(3 * UP, np.zeros(3), IDENTITY, np.zeros(3))
        self._new_helm(state, airborne=True).steering.advance(state, 4 * UP, 1.0, 0.0, 0.01, True, True)

    def _new_helm(self, state: State, airborne: bool) -> Helm:
        round_trip_s = self.autopilot.link.round_trip_s * self.clock.rate
        return Helm(self.briefing, self.lookout, state, airborne, self._weights, self.clock.period_s, round_trip_s)

    def take_control(self) -> None:
        assert self.state
        if self.phase is Phase.RELEASED:
            self.learned()
        super().take_control()
        self._lifted, self.helm = self.autopilot.airborne, None
        self._fence.begin(self.state, self._lifted)

    def _on_selected(self) -> None:
        self._obey("hold")

    def _obey(self, request: str) -> None:
        assert self.state
        if request == "hold":
            self._head_for(Phase.GUIDED, "holding", self._fence.stopping_point(self.state))
        elif request == "land":
            self._land(self.state, Status(Phase.DONE, "landed on request"))
        elif self.in_control:
            self._begin_mission()
        else:
            self.enter(Phase.ENGAGING, "asking PX4 for offboard" + ("" if self.autopilot.armed else " and to arm"))

    def _head_for(self, phase: Phase, detail: str, *route: Array) -> None:
        self._route = Route(route, self.clock.time_s)
        if self.helm:
            self.helm.steering.stop()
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
            self._head_for(Phase.LANDING, "descending", over(self._fence.stopping_point(state), _HAND_OVER_HEIGHT_M))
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
        helm = self.helm = self.helm or self._new_helm(state, self._lifted)
        # A shadow's commands are not flown, so what the vehicle does says nothing about them.
        trusted = tick.smooth and not (helm.coasted or self.settings.shadow) and self._frame.heading_jump_rad is None
        dt_s = helm.resume(tick.dt_s)
        if since_s := helm.control.due_s(dt_s):
            self._progress(state)
        self._steer(helm, state, dt_s, trusted)
        if since_s:
            self.keep_within([*helm.readings(state, since_s), *self._fence.readings(state)])
            helm.restrain(self.envelope.step)

    def _send_still(self, state: State, thrust: float) -> None:
        still = state.attitude if self.briefing.output == "attitude" else np.zeros(3)
        self.autopilot.send(self._setpoint(thrust, still))

    def _coast(self, blind_s: float) -> None:
        """PX4 would go on applying the last command, and spin the vehicle up. Fly the model until the state is back."""
        if self.helm and self.state and (step := self.helm.coast(self.state, blind_s)):
            self._steer(self.helm, *step, trusted=False)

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
        route, scenario = self._route, self._scenario
        route.observe(state.position_m, self.settings.arrival_radius_m, self.clock.time_s)
        if self.phase is Phase.TAKEOFF:
            if not self._lifted and self.phase_s > _LIFT_OFF_TIMEOUT_S:
                self._land(state, Status(Phase.FAILED, "armed, but the rotors did not lift the vehicle"))
            elif route.settled:
                self._begin_mission()
            elif route.stalled:
                self._land(state, Status(Phase.FAILED, "could not reach the start"))
        elif self.phase is Phase.MISSION and route.later_m and (route.near or route.distance_m < _WAYPOINT_M):
            self._fly_route(*route.later_m)
        elif self.phase is Phase.MISSION and not self.briefing.mission_only:
            if scenario.route_m and route.settled:
                self._land(state, ARRIVED)
            elif self.phase_s > scenario.duration_s and scenario.route_m and not route.arrived:
                self._land(state, Status(Phase.FAILED, "ran out of time"))
            elif self.phase_s > scenario.duration_s:
                self._land(state, Status(Phase.DONE, "mission over"))
        elif self.phase is Phase.LANDING:
            self._descend(state, route)
        elif self.phase is Phase.GUIDED and self.settings.shadow and route.distance_m > _SHADOW_LEASH_M:
            self._route = Route([self._fence.stopping_point(state)], self.clock.time_s)

    def _descend(self, state: State, route: Route) -> None:
        home = over(self._anchor_m, _HAND_OVER_HEIGHT_M)
        if route.near and route.later_m:
            self._head_for(Phase.LANDING, "descending", *route.later_m)
        elif not route.later_m and state.position_m[2] < _HAND_OVER_HEIGHT_M + 0.2:
            self.hand_over(Mode.LAND, self._outcome)
        elif route.stalled and not np.array_equal([route.goal_m, *route.later_m][-1], home):
            self._head_for(Phase.LANDING, "no way down here; returning to the take-off point", self._start_m, home)
        elif route.stalled:
            self.hand_over(Mode.HOLD, Status(Phase.FAILED, "found no way down"))

    def _navigate(self, helm: Helm, state: State) -> None:
        """Looks out, and decides whether to go on and how fast."""
        now_s, steering, shape = self.clock.time_s, helm.steering, self._scenario.figure_eight
        if steering.stream and steering.stream.expired(now_s):
            self._head_for(Phase.GUIDED, "the stream stopped; holding", self._fence.stopping_point(state))
        near_ground = self.phase in (Phase.TAKEOFF, Phase.LANDING, Phase.HANDING_OVER)
        force = helm.control.thrust_loop.disturbance_m_s2
        self.lookout.observe(steering.guidance, state, self._fence.airspace(near_ground), now_s, force)
        objection = self.lookout.objection(steering.guidance, state, self._route.goal_m, now_s)
        if objection != (self._waiting and self._waiting[0]):
            self._waiting = (objection, self._fence.stopping_point(state)) if objection else None
            self.enter(self.phase, objection or "flying on")

        self._speed_m_s = self.lookout.safe_speed_m_s(self._scenario.speed_m_s)
        if near_ground and not self._route.later_m:
            self._speed_m_s = _CLIMB_M_S if self.phase is Phase.TAKEOFF else self.settings.landing_speed_m_s
        if self._waiting:
            steering.stop()
        elif shape and self.phase is Phase.MISSION and norm(state.position_m - self._start_m) < _WAYPOINT_M:
            steering.lap(shape, self._start_m, now_s)

    def _steer(self, helm: Helm, state: State, dt_s: float, trusted: bool) -> None:
        now_s = self.clock.time_s
        self.lookout.senses.trail.note(state, now_s)
        if helm.control.due_s(dt_s):
            self._navigate(helm, state)
        goal = self._waiting[1] if self._waiting else self._route.goal_m
        thrust, command = helm.steering.advance(state, goal, self._speed_m_s, now_s, dt_s, self._lifted, trusted)
        if math.isfinite(thrust + sum(command.tolist())):
            self.autopilot.send(self._setpoint(float(thrust), command))
        else:
            self.hand_over(Mode.HOLD, Status(Phase.FAILED, "the control law's result was not finite"))

    def _signals(self, state: State) -> Sequence[Signal]:
        return self.helm.signals(state) if self.helm else ()
