"""Reading the tables that a task stored with a run."""


def table_of(result, caption):
    """The table whose caption starts so, by column: each entry's number, or else its text."""
    blocks = [block for section in result.sections for block in section.blocks]
    (table,) = [each for each in blocks if getattr(each, "caption", "").startswith(caption)]
    return {
        column.title: [entry.text if entry.order is None else entry.order for entry in column.entries]
        for column in table.columns
    }
