MALFORMED = "Its tool call was unclosed, cut short or malformed."
END_IN_DOUBT = (
    "A value in its tool call held a tag of the call itself, so its end is in doubt. Write such a tag in two pieces."
)
UNFINISHED = "Its command ended inside a quoted string or a here-document."


class FormatError(Exception):
    """Something the model did wrong, in words for the model."""
