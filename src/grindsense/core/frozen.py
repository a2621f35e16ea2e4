"""Immutable, validated objects that hold arrays and save as JSON plus named tensors."""

from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator, SerializationInfo, ValidationInfo


def _load_array(value: object, info: ValidationInfo) -> NDArray[Any]:
    if isinstance(value, str) and info.context and value in info.context:
        value = info.context[value]
    if not isinstance(value, np.ndarray):
        raise ValueError("an array is missing")
    return value if value.flags.c_contiguous else np.ascontiguousarray(value)


def _store_array(value: NDArray[Any], info: SerializationInfo) -> str:
    tensors: dict[str, NDArray[Any]] = info.context if info.context is not None else {}
    # pydantic may serialise a member of a union twice, and members may share an array.
    key = next((key for key, stored in tensors.items() if stored is value), f"t{len(tensors)}")
    tensors[key] = value
    return key


Array = Annotated[NDArray[Any], PlainValidator(_load_array), PlainSerializer(_store_array, when_used="json")]
"""A field that holds an array. In JSON it is a key into the dict that is passed as pydantic's `context`."""


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, ser_json_inf_nan="constants")

    def but(self, **changes: Any) -> Self:
        """A validated copy with some fields changed."""
        return type(self)(**{name: getattr(self, name) for name in type(self).model_fields} | changes)
