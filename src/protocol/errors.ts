import { z } from "zod";

/** Every error code on the wire, with its HTTP status and whether trying again can help. */
export const ERROR_CODES = {
  INVALID_JSON: { status: 422, retryable: false },
  UNKNOWN_TYPE: { status: 422, retryable: false },
  VALIDATION_ERROR: { status: 422, retryable: false },
  EXECUTION_ERROR: { status: 409, retryable: false },
  SESSION_ERROR: { status: 400, retryable: false },
  OUT_OF_RANGE: { status: 400, retryable: false },
  CAPACITY_REACHED: { status: 503, retryable: true },
  FACTORY_ERROR: { status: 503, retryable: true },
  EPISODE_LOST: { status: 410, retryable: true },
  UNAUTHORIZED: { status: 401, retryable: false },
  FORBIDDEN: { status: 403, retryable: false },
  NOT_FOUND: { status: 404, retryable: false },
  METHOD_NOT_ALLOWED: { status: 405, retryable: false },
  TOO_LARGE: { status: 413, retryable: false },
  INTERNAL_ERROR: { status: 500, retryable: true },
} as const;

export type ErrorCode = keyof typeof ERROR_CODES;

export const WireError = z.looseObject({
  code: z.enum(Object.keys(ERROR_CODES) as [ErrorCode, ...ErrorCode[]]),
  message: z.string(),
  retryable: z.boolean(),
});
export type WireError = z.infer<typeof WireError>;

/** A refusal or a failure of the gym's. It is never a score. */
export class GymError extends Error {
  override readonly name = "GymError";

  constructor(
    readonly code: ErrorCode,
    message: string,
    readonly extra: Record<string, unknown> = {},
    options?: ErrorOptions,
  ) {
    super(message, options);
  }

  get status(): number {
    return ERROR_CODES[this.code].status;
  }

  get retryable(): boolean {
    return ERROR_CODES[this.code].retryable;
  }

  toWire(): WireError {
    return { ...this.extra, code: this.code, message: this.message, retryable: this.retryable };
  }
}

/** Ends the message of an episode that can take no more steps. It is for the trainer: an agent's tools cannot reset. */
export const RESET_ADVICE = "Reset to start another.";

/** A VALIDATION_ERROR about one field. */
export function invalid(field: string, problem: string): GymError {
  return new GymError("VALIDATION_ERROR", `${field}: ${problem}`, {
    errors: [{ type: "invalid_value", loc: [field], msg: problem }],
  });
}

/** Whether it is such an error, here or from a server. */
export const isInvalid = (error: unknown, field: string): boolean =>
  error instanceof GymError && Fields.safeParse(error.extra.errors).data?.[0]?.loc[0] === field;

const Fields = z.array(z.object({ loc: z.array(z.string()) }));

/** Parses `input`, or throws a VALIDATION_ERROR that names each bad field, since OpenEnv's client shows only the message. */
export function parse<Schema extends z.ZodType>(schema: Schema, input: unknown, what: string): z.output<Schema> {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  const errors = result.error.issues
    .slice(0, 10)
    .map((issue) => ({ type: issue.code, loc: issue.path.map(String), msg: issue.message.slice(0, 300) }));
  const message = errors.map(({ loc, msg }) => `${loc.join(".") || what}: ${msg}`).join("; ");
  throw new GymError("VALIDATION_ERROR", message, { errors });
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
