"""A history, written by hand."""

from abkit.history.lifts import History, Lift

OFFLINE = [-0.1, -0.06, -0.03, 0.02, 0.04, 0.07, 0.1, 0.12]
NOISE = [0.001, -0.002, 0.002, -0.001, 0.0, 0.002, -0.002, 0.001]


def past(slope=0.5, experiments=8):
    """Each lift in CTR is about `slope` times that in NDCG."""
    history = History({})
    for number, (lift, noise) in enumerate(zip(OFFLINE[:experiments], NOISE, strict=False)):
        arm = f"test_{number}", "b"
        history.lifts["offline"]["ndcg@10"][arm] = Lift(lift, 0.001)
        history.lifts["online"]["ctr"][arm] = Lift(slope * lift + noise, 0.002, users=(1000, 1000))
    return history
