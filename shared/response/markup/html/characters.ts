// HTML allows characters that XML forbids. XPath sees a substitute for each.
export const NOT_IN_XML = /[^\t\n\r\u0020-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu;

export const substitute = (character: string) => (character === '\f' ? ' ' : '\ufffd');

/** Looking for these is far quicker than replacing nothing. */
const UNUSUAL = /[^\t\n\r -\ud7ff]/;

export const xmlText = (text: string): string => (UNUSUAL.test(text) ? text.replace(NOT_IN_XML, substitute) : text);
