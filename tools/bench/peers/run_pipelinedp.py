"""PipelineDP's local back end."""

from operator import itemgetter

import numpy as np
import pipeline_dp as dp
from task import Task, main


def counts(task: Task) -> None:
    rows = np.loadtxt(task.settings["csv"], np.int64, delimiter=",", skiprows=1).tolist()
    parameters = dp.AggregateParams(
        metrics=[dp.Metrics.PRIVACY_ID_COUNT],
        noise_kind=dp.NoiseKind.GAUSSIAN,
        max_partitions_contributed=task.settings["max_keys"],
        max_contributions_per_partition=1,
        partition_selection_strategy=dp.PartitionSelectionStrategy.GAUSSIAN_THRESHOLDING,
    )
    extractors = dp.DataExtractors(
        privacy_id_extractor=itemgetter(0),
        partition_extractor=itemgetter(1),
        value_extractor=itemgetter(1),
    )
    budget = dp.NaiveBudgetAccountant(task.settings["epsilon"], task.settings["delta"])
    pages = dp.DPEngine(budget, dp.LocalBackend()).aggregate(rows, parameters, extractors)
    budget.compute_budgets()
    task.save([(page, metrics.privacy_id_count) for page, metrics in pages])


if __name__ == "__main__":
    main(counts)
