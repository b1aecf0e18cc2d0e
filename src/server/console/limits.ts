// docs/console.md lists these.
const KB = 1024;
const MB = 1024 * KB;

/** Output that a page has not drawn yet, beyond which the program that writes it waits. */
export const MOST_UNDRAWN_BYTES = 128 * KB;
export const MOST_OUTPUT_BYTES_PER_S = MB;
/** What is kept of the output, to draw the screen again after a reload. */
export const MOST_KEPT_BYTES = 256 * KB;
export const MOST_KEPT_PIECES = 8192;

/** One surprise in so many is a false alarm. */
export const FALSE_ALARM_ODDS = 4;

/** The commands of new episodes are recorded for this long after the last look. */
export const WATCH_LINGER_MS = 30_000;
export const MOST_LISTED_LIVE = 100;
export const MOST_LISTED_ENDED = 200;
/** Episodes whose steps are kept, the steps kept of each, and the characters kept of a step. */
export const MOST_TRAILS = 256;
export const MOST_TRAIL_STEPS = 40;
export const MOST_COMMAND_CHARACTERS = 2000;
export const MOST_OUTPUT_CHARACTERS = 1000;

/** Of one look at a machine's files. */
export const MOST_SURVEYED_PATHS = 10_000;
export const MOST_SURVEYED_PATH_LENGTH = 512;
export const MOST_TEXT_BYTES = 64 * KB;
export const MOST_SURVEYED_BYTES = 8 * MB;
export const SURVEY_TIMEOUT_MS = 20_000;
/** Of the changes that one step reports. */
export const MOST_CHANGES = 100;
export const MOST_CHANGE_BYTES = 512 * KB;
