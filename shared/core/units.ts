// Durations in milliseconds, and sizes in bytes.
export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export const MIB = 2 ** 20;

export const timeOfDay = (epochMs: number): string => `${new Date(epochMs).toISOString().slice(11, 19)} UTC`;
