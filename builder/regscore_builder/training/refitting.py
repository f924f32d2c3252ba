"""How a model from elsewhere was fitted, as plain data, so that it can be cross-validated."""

import json
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError
from threadpoolctl import threadpool_limits

from regscore.errors import InputError
from regscore.io.atomic import replacing

FITTING = "fitting.json"
# The file names one of these and gives it numbers and words, so opening it runs no one's code.
Estimator = Literal[
    "sklearn.ensemble.RandomForestClassifier",
    "sklearn.ensemble.ExtraTreesClassifier",
    "sklearn.ensemble.HistGradientBoostingClassifier",
    "xgboost.XGBClassifier",
]


class Fitting(BaseModel, ser_json_inf_nan="constants"):
    """`classes` are the control's label and then the positive's, which `settings` may name."""

    model_key: str
    estimator: Estimator
    settings: dict[str, Any]
    classes: tuple[Any, Any]

    @classmethod
    def of(cls, estimator: Any, model_key: str, classes: list[Any]) -> Self | None:
        """None if its class or a setting cannot be written as data."""
        kind = type(estimator)
        for name in get_args(Estimator):
            if name.endswith(f".{kind.__name__}") and kind is _class_named(name):
                settings = estimator.get_params(deep=False)
                settings.pop("missing", None)  # XGBoost's, which must be NaN
                if isinstance(settings.get("class_weight"), dict):  # JSON's keys are all text
                    settings["class_weight"] = list(settings["class_weight"].items())
                try:
                    settings = json.loads(json.dumps(settings, default=lambda each: each.tolist()))
                except (AttributeError, TypeError):
                    return None
                return cls(
                    model_key=model_key, estimator=name, settings=settings, classes=tuple(classes)
                )
        return None

    def save(self, folder: Path) -> None:
        with replacing(folder / FITTING) as temporary:
            temporary.write_text(self.model_dump_json(indent=1) + "\n", "utf-8")

    @classmethod
    def beside(cls, folder: Path, model_key: str) -> Self | None:
        if not (folder / FITTING).is_file():
            return None
        try:
            fitting = cls.model_validate_json((folder / FITTING).read_bytes())
        except ValidationError:
            raise InputError("this is damaged; save the model again", folder / FITTING) from None
        return fitting if fitting.model_key == model_key else None

    def scores(
        self, known: Any, labels: NDArray[np.bool_], weights: NDArray[Any] | None, tested: Any
    ) -> NDArray[Any]:
        """Of the `tested` rows, from a new fit to the `known` ones. Both are data frames."""
        settings = dict(self.settings)
        if settings.get("random_state") is None:
            settings["random_state"] = 0
        if isinstance(settings.get("class_weight"), list):
            settings["class_weight"] = dict(settings["class_weight"])
        if isinstance(settings.get("monotone_constraints"), list):
            settings["monotone_constraints"] = tuple(settings["monotone_constraints"])
        classes = np.array(self.classes)
        estimator = _class_named(self.estimator)(**settings)
        with threadpool_limits(1):  # on so few rows, threads mostly wait for one another
            estimator.fit(known, classes[labels.astype(int)], sample_weight=weights)
            return np.asarray(estimator.predict_proba(tested)[:, int(classes[1] > classes[0])])


def _class_named(name: str) -> Any:
    module, _, attribute = name.rpartition(".")
    return getattr(import_module(module), attribute)
