"""For tests of your own definitions: run them on a virtual clock, and assert on what happened."""

from tidebell.simulation.findings import Finding
from tidebell.simulation.world import Simulation

__all__ = ["Finding", "Simulation", "assert_sound"]


def assert_sound(simulation: Simulation) -> None:
    """Fails the test if any work item failed, was skipped, overran its window or waits for what will not come."""
    __tracebackhide__ = True
    if found := simulation.findings():
        raise AssertionError("\n".join(f"{it.kind}: {it.subject}: {it.why}" for it in found[:50]))
