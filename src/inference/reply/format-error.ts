/** Something the model did wrong, in words for the model. */
export class FormatError extends Error {}

export const MALFORMED = "Its tool call was unclosed, cut short or malformed.";
export const END_IN_DOUBT =
  "A value in its tool call held a tag of the call itself, so its end is in doubt. Write such a tag in two pieces.";
export const UNFINISHED = "Its command ended inside a quoted string or a here-document.";
