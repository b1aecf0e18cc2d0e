/** The format is described in init/frame.h. */
export const FrameType = { open: 1, data: 2, credit: 3, close: 4 } as const;
export const HEADER_BYTES = 16;
export const MOST_FRAME_BYTES = 64 << 10;
export const WINDOW_BYTES = 256 << 10;

export function encodeFrame(type: number, channel: number, argument = 0, payload?: Buffer): Buffer {
  const frame = Buffer.allocUnsafe(HEADER_BYTES + (payload?.length ?? 0));
  frame.writeUInt32LE(type, 0);
  frame.writeUInt32LE(channel, 4);
  frame.writeUInt32LE(argument, 8);
  frame.writeUInt32LE(payload?.length ?? 0, 12);
  payload?.copy(frame, HEADER_BYTES);
  return frame;
}
