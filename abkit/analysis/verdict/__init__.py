"""From tested effects and checks to a decision on each variant, with its risk, questions and next step."""
