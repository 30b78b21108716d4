/** The alternate screen, no cursor, no wrapping at the right edge, and bracketed paste. */
export const ENTER_SCREEN = '\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[?2004h';

/** Undoes `ENTER_SCREEN`, and whatever a frame that was cut short left on. */
export const LEAVE_SCREEN = '\x1b[?2026l\x1b[m\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[?1049l';

/** From before it enters the screen, the UI leaves it by itself on these. */
export const HANDLED_SIGNALS: NodeJS.Signals[] = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'];
