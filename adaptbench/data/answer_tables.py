"""Tables of another tool's answers, from a file or a DataFrame."""

import csv
import io
import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute
from pyarrow import csv as arrow_csv

from adaptbench.base import Floats, InputError
from adaptbench.data.corpus.text import read_text, tidy

SEPARATORS = "\t;,"
MOST_TITLE_LINES = 10


def read_table(path: Path, wanted: Collection[str]) -> pd.DataFrame:
    """The `wanted` columns of a Parquet file, or of text under a header. Text stays text: `007` is not 7."""
    try:
        if path.suffix.lower() == ".parquet":
            return columns_of(pd.read_parquet(path), wanted, str(path))
        text = read_text(path)
        first = text.split("\n", MOST_TITLE_LINES)[:MOST_TITLE_LINES]
        titles = int(np.argmax([len(set(re.findall(r"\w+", line.lower())) & set(wanted)) for line in first]))
        header = first[titles]
        separator = max(SEPARATORS, key=header.count)
        names = next(csv.reader([header], delimiter=separator), [])
        table = arrow_csv.read_csv(
            io.BytesIO(text.split("\n", titles)[-1].encode()),
            parse_options=arrow_csv.ParseOptions(
                delimiter=separator,
                # Between tabs, a quote belongs to the text, and need not be closed.
                quote_char='"' if separator != "\t" or '"' in header else False,
                newlines_in_values=True,
                invalid_row_handler=lambda row: "error" if row.text.strip() else "skip",
            ),
            convert_options=arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except (OSError, ValueError, csv.Error) as error:
        raise InputError(f"{path} cannot be read as a table: {error}") from None
    frame = columns_of(table.to_pandas(), wanted, str(path))
    return frame[(frame != "").any(axis=1)]  # a spreadsheet saves rows that were once used


def columns_of(frame: pd.DataFrame, wanted: Collection[str], where: str) -> pd.DataFrame:
    """Those of `wanted` that it has, in any case."""
    frame = frame.rename(columns=lambda name: str(name).strip().lower())
    frame = frame.loc[:, frame.columns.isin(wanted)]
    for name in frame.columns[frame.columns.duplicated()]:
        raise InputError(f'{where} has two columns called "{name}".')
    for name in frame.columns:
        if frame[name].dtype == object and frame[name].map(pd.api.types.is_list_like).any():
            raise InputError(f'{where} has lists in the column "{name}". Join words with spaces.')
    return frame


def as_text(column: pd.Series) -> pd.Series:
    """Spelt as in every other file that we read, so that IDs which look alike are alike."""
    if pd.api.types.is_float_dtype(column):  # pandas makes 7 into 7.0 in a column with a blank
        column = column.convert_dtypes()
    text = column.astype("string[pyarrow]").fillna("").str.strip()
    if compute.all(compute.string_is_ascii(pa.array(text)), min_count=0).as_py():
        return text
    codes, distinct = pd.factorize(text)
    return pd.Series(distinct.map(tidy).take(codes), text.index, "string[pyarrow]")


def as_scores(column: pd.Series) -> Floats:
    """NaN for what is neither a finite number nor `-inf`, which stands for a clip without speech."""
    if not pd.api.types.is_numeric_dtype(column):
        text = as_text(column).str.replace(",", ".").str.replace("−", "-")
        try:
            column = pd.Series(pa.array(text).cast(pa.float64()).to_numpy())
        except pa.ArrowInvalid:  # slower, and not exact in the last digit
            column = pd.to_numeric(text, errors="coerce")
    scores = column.to_numpy(np.float64, na_value=np.nan)
    return np.where(scores < np.inf, scores, np.nan)
