"""Tests of patching.yaml, as you would write them for your own definitions: pytest examples/simulation"""

from pathlib import Path

from tidebell.testing import Simulation, assert_sound

DEFINITIONS = Path(__file__).with_name("patching.yaml")


def test_a_month_of_patching_fits_the_windows():
    with Simulation(DEFINITIONS, "2027-01-04", outcomes=[{"step": "patch", "takes": "30m"}]) as simulation:
        simulation.run("2027-01-09 01:30")
        assert simulation.in_maintenance() == ["a-01", "a-02"]
        simulation.run("2027-02-01")
        assert len(simulation.items(state="completed")) == 8
        assert_sound(simulation)


def test_a_change_waits_for_its_own_approval():
    with Simulation(DEFINITIONS, "2027-01-04") as simulation:
        simulation.emit("Change.Requested", {"ticket": 1}).run("1h").emit("Change.Approved", {"ticket": 2})
        assert simulation.items()[0]["state"] == "waiting"
        simulation.emit("Change.Approved", {"ticket": 1})
        assert simulation.items()[0]["state"] == "completed"
