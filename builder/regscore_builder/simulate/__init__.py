"""FINSURF-shaped inputs for a made-up genome, for the demo, the tests and the benchmarks."""

from regscore_builder.simulate.files import Simulation, claim, simulate

__all__ = ["Simulation", "claim", "simulate"]
