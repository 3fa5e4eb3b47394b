"""The keys under which our estimators' parameters and fitted attributes are stored.

What is not listed is not saved. So a file holds no figure for each training row, such as
`p_wrong_`, `flagged_` or `kept_`.
"""


class Estimator:
    """As `Part`, but with the class by its path, since importing it would import scikit-learn."""

    def __init__(self, path: str, keys: str, /, **renamed: str) -> None:
        self.path = f"labelsieve.models.{path}"
        self.fields = {key: key for key in keys.split()} | renamed


ESTIMATORS = {
    "RobustClassifier": Estimator(
        "robust.RobustClassifier",
        "estimator strategy use embed images random_state class_weight classes_ n_features_in_ "
        "feature_names_in_ columns_ left_out_ noise_matrix_ preparer_ committee_ estimator_ "
        "chance_weights_",
    ),
    "BatchRAD": Estimator(
        "batch_rad.BatchRAD",
        "selection start batch quality classifier random_state classes_ columns_ classifier_",
    ),
    "C45": Estimator(
        "c45.C45",
        "confidence min_rows levels anonymise classes_ n_features_in_ columns_ attributes_ tree_ "
        "n_leaves_ n_nodes_",
    ),
    "CNN": Estimator(
        "cnn.CNN", "loss epochs rate images random_state classes_ columns_ shape_ scale_ weights_"
    ),
    "Encoded": Estimator(
        "catalogue.Encoded",
        "estimator narrow images use anonymise classes_ attributes_ takes_cells_ axes_ is_pixels_ "
        "is_aggregated_ estimator_",
    ),
    "Tuned": Estimator(
        "tuning.Tuned", "estimator trials random_state classes_ columns_ settings_ estimator_"
    ),
}
