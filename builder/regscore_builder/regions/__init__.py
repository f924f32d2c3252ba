"""The positions to score, cut into elements with their target genes."""

from regscore_builder.regions.plan import RegionPlan, plan_regions, sample_of, start_planning

__all__ = ["RegionPlan", "plan_regions", "sample_of", "start_planning"]
