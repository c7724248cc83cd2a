"""Many trainings, on local processes or a Dask cluster, ranked by evaluation."""

from upright.sweep.driver import sweep
from upright.sweep.ranking import Ranking

__all__ = ["Ranking", "sweep"]
