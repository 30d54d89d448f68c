"""The base of every stored value."""

from pydantic import BaseModel, ConfigDict


class Frozen(BaseModel):
    # Unknown fields are ignored, so that a release can add one without a new results format.
    model_config = ConfigDict(frozen=True, extra="ignore")
