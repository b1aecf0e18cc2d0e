/** Each way a model call can fail for good, and whether that dooms the rest of a run. */
const FATAL = {
  NOT_CONFIGURED: true,
  UNREACHABLE: true,
  UNAUTHORIZED: true,
  OUT_OF_QUOTA: true,
  BAD_SETTING: true,
  UNAVAILABLE: false,
  REJECTED: false,
  REFUSED: false,
  FILTERED: false,
  CONTEXT_OVERFLOW: false,
  TOOLS_REFUSED: false,
} as const;

export type ModelErrorCode = keyof typeof FATAL;

/** The model would not go on, or a filter would not let it. */
export const DECLINED: readonly string[] = ["REFUSED", "FILTERED"] satisfies ModelErrorCode[];

/** A failure of the model's endpoint or of its settings. It says nothing of the model's skill, so it is never a score. */
export class ModelError extends Error {
  override readonly name = "ModelError";

  constructor(
    readonly code: ModelErrorCode,
    message: string,
  ) {
    super(message);
  }

  get fatal(): boolean {
    return FATAL[this.code];
  }
}
