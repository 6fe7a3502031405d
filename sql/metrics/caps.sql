-- One row per experiment: the quantiles at which metrics are winsorised.
SELECT experiment, {{ quantiles }} FROM {{ user_facts }} GROUP BY experiment
