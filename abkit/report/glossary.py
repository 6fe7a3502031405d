"""What each offline metric means, in a sentence."""

from abkit.report import wording as say
from abkit.results.analysis import REPLAY, OfflineRow

# The braces take the depth of the list.
TEXTS = {
    "precision": "The share of the top {} that is relevant, averaged over users.",
    "recall": "The share of a user's relevant items that is in the top {}, averaged over users.",
    "f1": "The harmonic mean of each user's precision and recall in the top {}.",
    "hit_rate": "The share of users with a relevant item in the top {}.",
    "mcc": "The correlation, over the catalogue, of being in the top {} and being relevant.",
    "map": "Mean average precision: the precision at each relevant item in the top {}.",
    "mar": "Mean average recall: the recall at each relevant item in the top {}.",
    "mrr": "One over the position of the first relevant item, or 0 with none in the top {}.",
    "arhr": "The sum of one over the position of each relevant item in the top {}.",
    "cg": "The summed relevance of the top {}.",
    "dcg": "The summed relevance of the top {}, with later positions counting less.",
    "ndcg": "The relevance of the top {}, with later positions counting less, as a share of the best possible.",
    "mae": "The mean absolute error of predicted ratings.",
    "rmse": "The root mean squared error of predicted ratings.",
    "pearson": "The correlation of predicted and true ratings, within each user.",
    "spearman": "The correlation of the ranks of predicted and true ratings, within each user.",
    "kendall": "How often predicted and true ratings put two items in the same order (tau-b), within each user.",
    "coverage": "The share of the catalogue that is in anyone's top {}.",
    "user_coverage": "The share of users who get a list.",
    "entropy": "How evenly the places in the top {} are spread over items, in bits.",
    "gini": "How unevenly the places in the top {} fall on the catalogue, from 0 to 1.",
    "novelty": "How rare the items in the top {} are in the training data, in bits.",
    "average_popularity": "The mean number of training interactions of the items in the top {}.",
    "serendipity": "Precision in the top {}, with the most popular items as misses.",
    "intra_list_diversity": "The mean distance between the items in one user's top {}.",
    "inter_list_diversity": "The share of the top {} that two users do not have in common.",
    "churn": "The share of the top {} that is new since the earlier snapshot.",
    "responsiveness": "The share of the top {} that is new, for recently active users.",
    "auc": "The chance that a clicked impression has a higher score than an unclicked one.",
    "user_auc": "AUC among each user's own impressions, averaged over users.",
    "log_loss": "The mean surprise at whether an impression was clicked, given its score.",
    "calibration": "The clicks that the scores predict, divided by those that came. It is best at 1.",
    "preference": "The share of people who prefer this model, with ties left out.",
    "trust_score": "The mean score in the survey.",
}
SERVED = {
    "precision": "The share of the top {} of a served list that was clicked.",
    "hit_rate": "The share of served lists with a click in the top {}.",
    "mrr": "One over the position of a served list's first click, or 0 with none in the top {}.",
    "ndcg": "The clicks in the top {} of a served list, with later positions counting less, against their best order.",
    "coverage": "The share of the catalogue that was shown, in equal samples of users.",
    "gini": "How unevenly impressions fall on the catalogue, from 0 to 1, in equal samples of users.",
    "entropy": "How evenly impressions are spread over items, in bits, in equal samples of users.",
}


def meaning(row: OfflineRow) -> str:
    name, _, depth = row.name.lower().partition("@")
    text = SERVED.get(name.removeprefix("served_")) if name.startswith("served_") else TEXTS.get(name)
    if name.startswith(REPLAY):
        text = "The control's requests, replayed in this variant's order."
    return (
        f"{text.format(depth or 'k') if text else 'Given ready-made in the offline files.'} {say.DIRECTIONS[row.good]}"
    )
