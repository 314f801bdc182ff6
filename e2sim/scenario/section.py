"""What all parts of a scenario share: they are strict and frozen, and read as people type them."""

from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator, model_validator

from e2proto.docstrings import describe_fields

Share = Annotated[float, Field(ge=0, le=1)]
Milliseconds = Annotated[float, Field(ge=0, le=3_600_000)]
Period = Annotated[float, Field(ge=1, le=3_600_000)]
Decibels = Annotated[float, Field(ge=-100, le=100)]
Mbps = Annotated[float, Field(ge=0, le=10_000)]
Speed = Annotated[float, Field(ge=0, le=150)]
Watts = Annotated[float, Field(gt=0, le=10_000)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, json_schema_extra=describe_fields, defer_build=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        field = cls.model_fields[str(info.field_name)]
        if isinstance(value, bool) and field.annotation is not bool:
            raise ValueError(f"{str(value).lower()} is no value for this setting")
        if isinstance(value, str) and Literal in map(get_origin, (field.annotation, *get_args(field.annotation))):
            return value.lower().replace("-", "_").replace(" ", "_")
        return value


class Item(Section):
    """An entry of a list."""

    @model_validator(mode="before")
    @classmethod
    def _any_case(cls, data: Any) -> Any:
        return lower_keys(data) if isinstance(data, dict) else data


def lower_keys(data: dict[Any, Any]) -> dict[str, Any]:
    return {str(key).strip().lower(): value for key, value in data.items()}
