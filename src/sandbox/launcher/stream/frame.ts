/** The format is described in init/frame.h. */
export const FrameType = { open: 1, data: 2, credit: 3, close: 4 } as const;
export const HEADER_BYTES = 16;
export const MOST_FRAME_BYTES = 64 << 10;
export const WINDOW_BYTES = 256 << 10;

export interface Frame {
  readonly type: number;
  readonly channel: number;
  readonly argument?: number;
  readonly payload?: Buffer;
}

/** Neighbouring data for one channel becomes one frame, so that its worker is woken once for a burst of requests. */
export function encodeFrames(frames: readonly Frame[]): Buffer {
  const encoded = Buffer.allocUnsafe(
    frames.reduce((sum, { payload }) => sum + HEADER_BYTES + (payload?.length ?? 0), 0),
  );
  let [header, end] = [0, 0];
  let last: Frame | undefined;
  for (const frame of frames) {
    const { type, channel, argument = 0, payload } = frame;
    const isSameRun = payload && last?.payload && last.channel === channel;
    if (!isSameRun || end - header - HEADER_BYTES + payload.length > MOST_FRAME_BYTES) {
      header = end;
      end += HEADER_BYTES;
      encoded.writeUInt32LE(type, header);
      encoded.writeUInt32LE(channel, header + 4);
      encoded.writeUInt32LE(argument, header + 8);
    }
    end += payload?.copy(encoded, end) ?? 0;
    encoded.writeUInt32LE(end - header - HEADER_BYTES, header + 12);
    last = frame;
  }
  return encoded.subarray(0, end);
}
