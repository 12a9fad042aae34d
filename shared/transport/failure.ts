// Why a request came to no usable response, and whether the server may have seen it.
import { type ErrorKind, messageOf, RecordError } from '../core/errors.ts';

export class HttpFailure extends RecordError {
  /** Some of the request may have reached the server. */
  readonly sent: boolean;
  /** It is what `network` means in a list of statuses: another try may go through. */
  readonly isNetwork: boolean;
  /** When the server said to try again, in epoch milliseconds. */
  retryAt?: number;
  /** What a token server answered, if it is one that gave no token. */
  status?: number;
  /** That server's load was the cause, so it uses up no retry. */
  isExcused?: boolean;

  constructor(
    kind: ErrorKind,
    message: string,
    { sent = false, isNetwork = kind === 'network' || kind === 'timeout' } = {},
  ) {
    super(kind, message);
    this.sent = sent;
    this.isNetwork = isNetwork;
  }
}

/** A token request was waiting for its turn when its lane had to leave. Whoever needs the token asks again. */
export class LoginPutOff extends HttpFailure {
  constructor() {
    super('auth', 'The token request was not sent yet.', { isNetwork: true });
  }
}

const TIMEOUTS: Record<string, string> = {
  UND_ERR_CONNECT_TIMEOUT: 'did not connect within connection.connectTimeout',
  UND_ERR_HEADERS_TIMEOUT: 'sent no answer within connection.readTimeout',
  UND_ERR_BODY_TIMEOUT: 'fell silent mid-response for longer than connection.readTimeout',
};
const CAUSES: Record<string, string> = {
  ECONNREFUSED: 'refused the connection',
  ENOTFOUND: 'has a host name that does not resolve',
  ECONNRESET: 'reset the connection',
  UND_ERR_SOCKET: 'closed the connection before the response was complete',
  UND_ERR_RES_CONTENT_LENGTH_MISMATCH: 'sent a body that does not fit its Content-Length',
};
const REFUSED_CERTIFICATE = /CERT|^UNABLE_TO_|^INVALID_(CA|PURPOSE)$|^PATH_LENGTH|^HOSTNAME_MISMATCH$/;
const TLS_ADVICE: [code: RegExp, advice: string][] = [
  [/ALTNAME|HOSTNAME_MISMATCH/, 'If the certificate is right, give its name as connection.tls.trustedHostname.'],
  [/SELF_SIGNED|^UNABLE_TO_|UNTRUSTED/, 'To trust its issuer, set connection.tls.ca or trustStore.'],
  [
    /ALERT_.*(CERTIFICATE|UNKNOWN_CA|HANDSHAKE_FAILURE)/,
    'The server may want a client certificate, or another one: see connection.tls.cert and keyStore.',
  ],
  [/PROTOCOL_VERSION|UNSUPPORTED_PROTOCOL/, 'The server offers no version as high as connection.tls.minVersion.'],
  [/WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG/, 'The server may speak plain HTTP on this port.'],
];
const BROKEN_TLS = /BAD_RECORD_MAC|DECRYPTION_FAILED|UNEXPECTED_EOF|INTERNAL_ERROR/;

export function failureOf(error: unknown, origin: string, sent: boolean): HttpFailure {
  if (error instanceof RecordError) {
    return new HttpFailure(error.kind, error.message, {
      sent,
      isNetwork: error instanceof HttpFailure && error.isNetwork,
    });
  }
  const { code = '', reason } = error as { code?: string; reason?: string };
  if (code === 'UND_ERR_INFO' && /timeout/.test(messageOf(error)))
    return failureOf({ code: 'UND_ERR_BODY_TIMEOUT' }, origin, sent);
  if (TIMEOUTS[code]) return new HttpFailure('timeout', `${origin} ${TIMEOUTS[code]}.`, { sent });
  if (code === 'UND_ERR_INVALID_ARG' || code === 'UND_ERR_NOT_SUPPORTED') {
    return new HttpFailure('input', `The request can't be sent: ${messageOf(error)}.`, { sent });
  }
  if (REFUSED_CERTIFICATE.test(code) || /^ERR_(SSL|TLS)_/.test(code)) {
    const [, advice = ''] = TLS_ADVICE.find(([pattern]) => pattern.test(code)) ?? [];
    const message = `TLS with ${origin} failed: ${reason ?? messageOf(error).split(';')[0]}. ${advice}`.trim();
    const isNetwork = BROKEN_TLS.test(code);
    // TLS 1.3 refuses a client certificate after we have begun to write, but the server has read none of it.
    return new HttpFailure('tls', message, { sent: sent && isNetwork, isNetwork });
  }
  return new HttpFailure('network', `${origin} ${CAUSES[code] ?? `failed: ${messageOf(error)}`}.`, { sent });
}
