// Why the server closes a WebSocket.
export const CLOSE_NORMAL = 1000;
export const CLOSE_GOING_AWAY = 1001;
/** Another page of the console has taken the episode over. */
export const CLOSE_TAKEN_OVER = 4000;
