-- One row per experiment: the quantiles at which metrics are winsorised.
SELECT experiment, /*<quantiles>*/ quantile_cont(impressions, 0.99) /*</>*/ FROM user_facts GROUP BY experiment
