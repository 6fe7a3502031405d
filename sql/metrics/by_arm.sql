-- One row per arm: aggregates of its users' facts.
SELECT arm, {{ aggregates }} FROM {{ user_facts }} GROUP BY arm
