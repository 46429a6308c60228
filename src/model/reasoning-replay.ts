// Chat-completions servers disagree about the field in which earlier reasoning is sent back to them. The SDK always
// uses `reasoning_content`, so these functions rewrite the request body.
type Json = Record<string, unknown>;

const eachMessage =
  (change: (message: Json) => Json) =>
  (body: Json): Json => ({ ...body, messages: (body.messages as Json[]).map(change) });

export const replayForOllama = eachMessage(({ reasoning_content, ...message }) => ({
  ...message,
  reasoning: reasoning_content,
}));

/** Groq refuses `reasoning_content`, and DeepSeek refuses a message with tool calls that lacks it. */
export function replayFor(id: string, baseURL: string): ((body: Json) => Json) | undefined {
  if (new URL(baseURL).hostname === 'api.groq.com')
    return eachMessage((message) => ({ ...message, reasoning_content: undefined }));
  if (!/deepseek/i.test(id)) return undefined;
  return eachMessage((message) =>
    message.tool_calls ? { ...message, reasoning_content: message.reasoning_content ?? '' } : message,
  );
}
