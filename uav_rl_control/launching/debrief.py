"""After the processes have stopped: what ended the flight, its report, and the exit status."""

import shlex

from uav_rl_control.launching.plan import Plan
from uav_rl_control.launching.process import Process, Tool
from uav_rl_control.settings.schema import InputError

_LOG_LINES = 8


def debrief(plan: Plan, first_to_end: Process | None, its_status: int) -> int:
    """first_to_end is None when the user interrupted."""
    status = int(first_to_end is not plan.simulator or its_status != 0)
    if first_to_end is not None and first_to_end is not plan.simulator:
        print(f"{first_to_end.name} ended early, with status {its_status}.")
        if isinstance(first_to_end, Tool):
            ending = first_to_end.log.read_text(errors="replace").splitlines()[-_LOG_LINES:]
            print(f"{first_to_end.log} ends:", *ending, sep="\n  ")
    bag = plan.out / "bag"
    if not bag.is_dir():
        return status
    command = shlex.join(["uav-rl", "report", str(bag), "--out", str(plan.out)])
    if not plan.simulated:
        # A companion computer may be switched off at any moment now, so nothing more is written.
        print(f"The bag is in {bag}. For its report, run `{command}`.")
        return status
    try:
        # Imported late: a ROS install has no plotly, and flies without it.
        from uav_rl_control.analysis.record import read_flight
        from uav_rl_control.analysis.report import announce

        return announce(read_flight(bag), plan.out) or status
    except ModuleNotFoundError as error:
        print(f"The bag is in {bag}. The report needs {error.name}: `pip install plotly`, then run `{command}`.")
        return status
    except InputError as error:
        print(f"No report: {error}")
        return 1
