// Classifies a provider's error, which decides whether the request is retried.
import { clip, codeOf, field, messageOf, sentence } from '../core/index.js';
import type { Failure } from './model.js';

const OVERFLOW =
  /prompt is too long|input is too long|context_length_exceeded|exceeds? the (available )?context (window|size)|maximum context length|input token count.*exceeds|exceed context limit|request_too_large|context length is only \d|greater than the context length|maximum prompt length is \d|reduce the length of the messages|prompt too long|longer than the model's context length|no user query found in messages/i;
const WINDOW =
  /(?:> |maximum (?:context|prompt) length is |context length is only |tokens allowed \(|context size \(|"n_ctx":\s*)(\d{3,})/;
/** These errors come with a status that is usually worth retrying, but waiting does not cure them. */
const OUT_OF_MONEY = /insufficient_quota|spend_limit|credit balance|billing_hard_limit/i;
/** OpenAI's 429 for one request that is larger than a whole minute's allowance. */
const OVER_ALLOWANCE = /request too large/i;
const IMAGE = /image|vision|multimodal/i;
const STATUS_TEXT = /^[\w' -]{0,40}$/;
/** The request never reached an HTTP server: there was no such host, no connection, or no agreement on TLS. */
const CONNECT_ERRORS =
  /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ENETUNREACH|ENETDOWN|EHOSTUNREACH|EHOSTDOWN|EADDRNOTAVAIL|UND_ERR_CONNECT_TIMEOUT|ERR_SSL_WRONG_VERSION_NUMBER)$|CERT|^UNABLE_TO_VERIFY/;
/** A server that answers with one of these statuses does not implement the API at all. */
const NOT_IMPLEMENTED = [501, 505];
/** The types and codes with which providers blame the request. Inside a stream they stand in for a status. */
const BAD_REQUEST =
  /^(invalid_(request|prompt|api_key|argument|image)|(authentication|permission|billing|not_found)_error|bad_?request|model_not_found|permission_denied|unauthenticated|content_(filter|policy))/i;
/** Some providers give a temporary fault the type of a bad request, and only its code shows the difference. */
const BUSY = /rate_limit|overloaded|server_error|timeout/i;
const CLIENT_ERRORS =
  /^AI_(InvalidArgument|InvalidPrompt|UnsupportedFunctionality|LoadAPIKey|LoadSetting|NoSuchModel)Error$/;

const REMEDY: Record<number, string> = {
  401: ' Check the API key.',
  403: ' Check that the key may use this model.',
  404: " Check the model's id and the base URL.",
  501: ' Check the base URL.',
};

function causeChain(error: unknown, depth = 0): unknown[] {
  if (!error || depth >= 5) return [];
  return [error, ...causeChain(field(error, 'cause') ?? field(error, 'errors', 0), depth + 1)];
}

const neverConnected = (error: unknown) =>
  causeChain(error).some((cause) => CONNECT_ERRORS.test(codeOf(cause) ?? '') || field(cause, 'syscall') === 'connect');

function retryAfterMs(headers: unknown, body: string, now: number): number | undefined {
  const header = String(field(headers, 'retry-after'));
  const candidates = [
    Number(field(headers, 'retry-after-ms')),
    Number(header) * 1000,
    Date.parse(header) - now,
    Number(/"retryDelay":\s*"([\d.]+)s"/.exec(body)?.[1]) * 1000,
  ];
  return candidates.find((ms) => ms >= 0);
}

/** An error inside a stream has no status of its own, but may carry one as its code, which may be a string. */
export function statusOf(error: unknown): number | undefined {
  return [field(error, 'statusCode'), field(error, 'code'), field(error, 'error', 'code')]
    .map(Number)
    .find((code) => code >= 400 && code < 600);
}

function tryParseJson(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    return undefined;
  }
}

/** Whether the provider says that the request was at fault. Each SDK keeps the provider's error in another place. */
function blamesRequest(error: unknown, body: string): boolean {
  const names = [error, field(error, 'data'), tryParseJson(body)]
    .flatMap((holder) => [holder, field(holder, 'error'), field(holder, 'response', 'error')])
    .flatMap((own) => ['type', 'code', 'status'].map((key) => String(field(own, key))));
  return names.some((name) => BAD_REQUEST.test(name)) && !names.some((name) => BUSY.test(name));
}

/**
 * Finds the provider's own explanation of an error. The SDK gives only the status text for a body that it cannot parse,
 * so the body is read here, unless it is a web page, which would add nothing.
 */
function providerMessage(error: unknown, body: string): string {
  // The SDK reports only that it could not process a successful response.
  if (field(error, 'statusCode') === 200 && field(error, 'cause'))
    return `The stream broke: ${messageOf(causeChain(error).at(-1))}`;
  const inner = field(error, 'error') ?? error;
  const data = tryParseJson(body);
  let explanation = messageOf(inner);
  if (field(error, 'data') === undefined && STATUS_TEXT.test(explanation) && /^\s*[^\s<]/.test(body)) {
    const known = [
      field(data, 'message'),
      field(data, 'error', 'message'),
      field(data, 'error'),
      field(data, 'detail'),
    ];
    explanation = known.find((text) => typeof text === 'string') ?? body;
  }
  // OpenRouter passes on the upstream provider's own words here.
  const upstream = field(field(data, 'error') ?? inner, 'metadata', 'raw');
  return upstream ? `${sentence(explanation)} ${messageOf(upstream)}` : explanation || body;
}

export function classifyError(error: unknown, now: number): Failure {
  const status = statusOf(error);
  const headers = field(error, 'responseHeaders');
  const responseBody = field(error, 'responseBody');
  const body = typeof responseBody === 'string' ? responseBody : '';
  const explanation = providerMessage(error, body);
  const evidence = `${explanation} ${codeOf(error)} ${body}`;
  const summary = sentence(clip(explanation, 500) || 'No reason was given');
  const message = status ? `HTTP ${status}: ${summary}${REMEDY[status] ?? ''}` : summary;
  const failure = (kind: Failure['kind'], more?: Partial<Failure>): Failure => ({
    type: 'failure',
    kind,
    message,
    ...(IMAGE.test(summary) && { blamesImage: true }),
    ...more,
  });

  if (status !== 429 && OVERFLOW.test(evidence))
    return failure('overflow', { windowTokens: Number(WINDOW.exec(evidence)?.[1]) || undefined });
  if (neverConnected(error)) return failure('unreachable');
  if (OUT_OF_MONEY.test(evidence) || CLIENT_ERRORS.test(String(field(error, 'name')))) return failure('refused');
  if (status === 429 && OVER_ALLOWANCE.test(evidence)) return failure('refused');

  const advice = field(headers, 'x-should-retry');
  // The SDKs make up the status 500 for an error that is the first event of a stream.
  const isTemporary =
    status === undefined || status === 500
      ? !blamesRequest(error, body)
      : (status > 500 && !NOT_IMPLEMENTED.includes(status)) || [408, 409, 429].includes(status);
  if (advice === 'false' || (advice !== 'true' && !isTemporary)) return failure('refused');
  // OpenAI began the response and then failed it, for a reason other than load.
  if (status === 500 && field(error, 'data', 'type') === 'response.failed')
    return failure('incomplete', { message: `The response failed: ${summary}`, partial: { usage: null } });
  // With no status the request may well have been served, and charged for.
  return failure('transient', {
    retryAfterMs: retryAfterMs(headers, body, now),
    partial: status ? undefined : { usage: null },
  });
}
