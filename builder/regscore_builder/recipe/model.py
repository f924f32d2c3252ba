"""`[model]`: the model to train, or one that is already trained."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from regscore_builder.learners.kinds import KINDS
from regscore_builder.recipe.section import Location, Section, one_of

MAX_TREES = 100_000
MAX_DEPTH = 1000
MAX_CANDIDATES = 10_000
MAX_SEED = 2**31 - 1


class ModelSettings(Section):
    """Unset hyperparameters are FINSURF's for `random_forest`, and ncER's for `xgboost`."""

    kind: Annotated[str, one_of("kind", KINDS)] = "random_forest"
    trees: int | None = Field(default=None, ge=1, le=MAX_TREES)
    """1,000 for `random_forest`, 300 for `boosted` and 32 for `xgboost`."""
    max_depth: int | None = Field(default=None, ge=1, le=MAX_DEPTH)
    """15 for `random_forest`, 3 for `boosted` and 31 for `xgboost`."""
    seed: int = Field(default=0, ge=0, le=MAX_SEED)
    """Fixes the draw of controls, the folds and the trees."""
    search: int = Field(default=0, ge=0, le=MAX_CANDIDATES)
    """How many random sets of hyperparameters to try against these, in a nested search."""
    path: Location | None = None
    """A trained model to use: the folder that `regscore train` wrote, or an XGBoost JSON file."""
    min_samples_leaf: int | None = Field(default=None, ge=1)
    """Forest: the fewest distinct variants in a leaf."""
    max_features: float | None = Field(default=None, gt=0, le=1)
    """Forest: the share of the features that a split tries. The default is their square root."""
    learning_rate: float | None = Field(default=None, gt=0, le=1)
    """For `boosted` and `xgboost`, like the keys that follow."""
    min_child_weight: float | None = Field(default=None, ge=0, le=1e9)
    gamma: float | None = Field(default=None, ge=0, le=1e9)
    subsample: float | None = Field(default=None, gt=0, le=1)
    colsample_bytree: float | None = Field(default=None, gt=0, le=1)
    reg_alpha: float | None = Field(default=None, ge=0, le=1e9)
    scale_pos_weight: float | None = Field(default=None, gt=0, le=1e9)

    def hyperparameters(self) -> dict[str, Any]:
        given = self.model_dump(exclude={"kind", "seed", "search", "path"}, exclude_none=True)
        return KINDS[self.kind].defaults | given

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if foreign := [
            key for key in self.hyperparameters() if key not in KINDS[self.kind].defaults
        ]:
            raise ValueError(f"'{foreign[0]}' does not apply to kind '{self.kind}'. Remove it")
        return self
