import numpy as np
import pytest

from uav_rl_control.bench.cost import cost
from uav_rl_control.settings.schema import InputError


def test_a_commands_memory_is_its_own_and_not_the_benchmarks():
    ballast = np.ones(25_000_000)
    assert 5 < cost("--help").megabytes < ballast.nbytes / 1e6 / 2


def test_a_refused_command_is_not_timed():
    with pytest.raises(InputError, match="exited with 2"):
        cost("simulate", "no_such_scenario")
