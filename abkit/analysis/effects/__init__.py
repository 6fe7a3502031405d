"""How much each metric moved: estimates, tests, and how strict daily reruns make them."""
