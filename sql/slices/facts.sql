-- One row per participant in a slice, in the form of `user_facts`. The facts that are `recounted` are of its days.
SELECT *, least(whole_followed_us, {{ end_us }} - entered_us) AS followed_us
FROM (
    SELECT * EXCLUDE (experiment, arm, followed_us{% for name in recounted %}, {{ name | identifier }}{% endfor %}), followed_us AS whole_followed_us
    FROM user_facts
) AS whole
JOIN (SELECT participant, experiment, arm, user_level FROM slice_users) AS chosen USING (participant)
{% if recounted %}
LEFT JOIN slice_totals USING (participant)
{% endif %}
