from abkit.config.settings import Definitions
from abkit.metrics.builtin import builtin_metrics
from abkit.model.labels import label_of


def test_every_built_in_name_gives_its_metrics_label_and_any_other_stays():
    metrics = builtin_metrics(Definitions(retention_days=(1, 30), other_long_watch_pcts=(90,)))
    assert [label_of(metric.name) for metric in metrics] == [metric.label for metric in metrics]
    assert label_of("my_own_metric") == "my_own_metric"
