"""What a `[corpus]` table may say about any source."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, field_validator

from adaptbench.data import DayOrder, tidy


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Label: TypeAlias = Annotated[str, AfterValidator(tidy)]
Columns: TypeAlias = dict[str, Annotated[list[Label], BeforeValidator(_listed)]]


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    transcripts: list[str] = Field([], description="Files, or globs.")
    rename: dict[str, dict[Label, Label]] = Field({}, description="By column, each old value's new one.")
    keep: Columns = Field({}, description="By column, the only values to use.")
    drop: Annotated[list[str | Columns], BeforeValidator(_listed)] = Field(
        [], description="Globs of utterance IDs, and tables of column values, to leave out."
    )
    channel: int | None = Field(None, ge=0, description="The channel to read, counted from 0.")
    dates: DayOrder | None = Field(None, description="How to read a date such as 3/4/2021.")
    frame_rate: float = Field(100, gt=0, description="Frames a second of ready-made features.")
    copies: Literal["refuse", "drop", "keep"] = Field(
        "refuse", description="What to do about one recording in two sessions."
    )
    distinct_speakers: bool = Field(
        False, description="Confirms that names which look alike are other people."
    )

    @field_validator("rename", mode="before")
    @classmethod
    def _by_column(cls, rename: Any) -> Any:
        if isinstance(rename, dict) and not all(isinstance(names, dict) for names in rename.values()):
            raise ValueError(
                'say which column\'s values change, as in rename = { speaker = { old = "new" } }'
            )
        return rename

    @field_validator("transcripts", mode="before")
    @classmethod
    def _as_text(cls, files: Any) -> Any:
        return [str(file) for file in _listed(files)]
