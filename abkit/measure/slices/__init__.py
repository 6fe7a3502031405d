"""Follow-up questions, answered from the views of a run: some users, some days, or some impressions."""
