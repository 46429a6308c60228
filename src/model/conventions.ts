/** OpenTelemetry's names for providers, where they differ from ours and the AI SDK's. */
const PROVIDER_NAMES = new Map([
  ['google', 'gcp.gen_ai'],
  ['amazon-bedrock', 'aws.bedrock'],
  ['xai', 'x_ai'],
]);

/** A model's provider and id, as the GenAI semantic conventions name them. */
export function conventionalNames(model: string): { provider: string; id: string } {
  const [name = '', ...rest] = model.split('/');
  const [provider = ''] = name.split('.');
  return { provider: PROVIDER_NAMES.get(provider) ?? provider, id: rest.join('/') || name };
}
