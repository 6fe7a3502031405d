"""What the names of metrics say."""

import pytest

from abkit.schema.directions import offline_direction, online_direction, outcome_kind

ONLINE = {
    "up": "converted gross_sales SalesInThousands retention_7 d30_retention revenue_30d long_ctr_25 revenue_per_error",
    "down": "churned order_errors refund_amount cost_per_click p95_latency_ms page_load_time cancelled_orders",
    "neither": "error_free_order crash_free_users no_refund not_converted time_to_purchase days_since_purchase"
    " revenue_net_refunds ad_spend branch_size costume_sales sum_gamerounds",
}
OFFLINE = {
    "up": "NDCG@10 ndcg_at_5 recall20 val_auc ROC-AUC f1_score mean_average_precision hit_rate@10 R2 entropy@10",
    "down": "log_loss LogLoss val_loss rmse cross_entropy normalized_entropy mean_absolute_error brier_score mean_rank",
    "neither": "churn@10 user_coverage my_score neg_log_loss calibration",
}


@pytest.mark.parametrize(("names", "direction"), [(ONLINE, online_direction), (OFFLINE, offline_direction)])
def test_only_a_name_whose_every_word_is_known_has_a_direction(names, direction):
    expected = {name: good for good, listed in names.items() for name in listed.split()}
    assert {name: direction(name) for name in expected} == expected


def test_kinds_of_outcome():
    kinds = {"is_converted": "conversion", "purchase_amount": "money", "order_value": "money", "refunded_orders": None}
    assert {name: outcome_kind(name) for name in kinds} == kinds
